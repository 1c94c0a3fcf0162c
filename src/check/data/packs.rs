//! Tetrahedra, pyramids, prisms and hexahedra in packs of one shape.
//!
//! The same value of all cells of a pack lies side by side. So each step is a short loop over the
//! cells, which the compiler turns into vector instructions.

#![allow(clippy::needless_range_loop, reason = "one index goes through several arrays")]

use bytemuck::Zeroable;

use super::vectors::vectorised;
use super::vertices::Point;
use crate::mesh::faces::faces_of;
use crate::plan::mix;
use crate::read::Elements;
use crate::sids::ElementType;

pub(super) const PACK_LEN: usize = 16;
/// The number of shapes.
pub(super) const SHAPES: usize = 4;

/// One value for each cell. Those past the pack's length mean nothing.
pub(super) type Each<T = f64> = [T; PACK_LEN];

#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
pub(super) struct Points([Each; 3]);

impl Points {
    pub const ZERO: Self = Self([[0.0; PACK_LEN]; 3]);

    #[inline(always)]
    pub fn get(&self, cell: usize) -> Point {
        [self.0[0][cell], self.0[1][cell], self.0[2][cell]]
    }

    #[inline(always)]
    pub fn set(&mut self, cell: usize, point: Point) {
        [self.0[0][cell], self.0[1][cell], self.0[2][cell]] = point;
    }
}

#[derive(Zeroable)]
#[repr(C, align(64))]
pub(super) struct Pack {
    /// The vertex numbers of each corner.
    pub numbers: [Each<i64>; 8],
    /// What the caller names each cell by.
    pub names: Each<u64>,
    /// Where each cell starts among the vertex numbers of its batch.
    pub slots: Each<usize>,
    pub len: usize,
    pub corner_count: usize,
}

/// The position of the solid with this many corners among the shapes.
pub(super) fn shape_of(corner_count: usize) -> usize {
    corner_count.clamp(4, 7) - 4
}

/// The keys of the same face of each cell, and the lowest vertex number in each.
#[derive(Clone, Copy)]
pub(super) struct FaceKeys {
    pub keys: Each<u64>,
    pub least_corners: Each<i64>,
}

impl Pack {
    #[inline]
    pub fn push(&mut self, name: u64, slot: usize, corners: &[i64]) {
        let cell = self.len % PACK_LEN;
        self.numbers.iter_mut().zip(corners).for_each(|(kept, number)| kept[cell] = *number);
        self.names[cell] = name;
        self.slots[cell] = slot;
        self.corner_count = corners.len();
        self.len += 1;
    }

    /// Takes a whole pack of cells that have `N` vertices each, from the batch's cell `first` on.
    fn fill<const N: usize>(&mut self, first_name: u64, first: usize, numbers: &[i64]) {
        let cells: &[[i64; N]] = &numbers[N * first..].as_chunks().0[..PACK_LEN];
        for cell in 0..PACK_LEN {
            for corner in 0..N {
                self.numbers[corner][cell] = cells[cell][corner];
            }
        }
        for cell in 0..PACK_LEN {
            self.names[cell] = first_name + (first + cell) as u64;
            self.slots[cell] = N * (first + cell);
        }
        self.corner_count = N;
        self.len = PACK_LEN;
    }

    /// The vertex numbers of one cell. Those past the count of corners mean nothing.
    pub fn numbers_of(&self, cell: usize) -> [i64; 8] {
        std::array::from_fn(|corner| self.numbers[corner][cell])
    }

    /// Whether a cell names a vertex twice. A pack that is not full may say so wrongly.
    pub fn may_have_repeats(&self) -> bool {
        vectorised(
            #[inline(always)]
            || {
                let numbers = &self.numbers[..self.corner_count];
                for later in 1..numbers.len() {
                    for earlier in 0..later {
                        let mut any = false;
                        for cell in 0..PACK_LEN {
                            any |= numbers[earlier][cell] == numbers[later][cell];
                        }
                        if any {
                            return true;
                        }
                    }
                }
                false
            },
        )
    }

    /// The keys of each side, and last those of the whole cells. No cell may name a vertex twice.
    #[inline(always)]
    pub fn keys(&self) -> [FaceKeys; 7] {
        let mut hashes = [[0; PACK_LEN]; 8];
        let numbers = self.numbers[..self.corner_count].as_flattened();
        for (hash, &number) in hashes.as_flattened_mut().iter_mut().zip(numbers) {
            *hash = mix(number as u64);
        }
        let mut all = [FaceKeys::NONE; 7];
        for (keys, side) in all.iter_mut().zip(faces_of(self.corner_count)) {
            self.join(keys, &hashes, side);
        }
        self.join(&mut all[6], &hashes, &[0, 1, 2, 3, 4, 5, 6, 7][..self.corner_count]);
        all
    }

    #[inline(always)]
    fn join(&self, joined: &mut FaceKeys, hashes: &[Each<u64>; 8], corners: &[usize]) {
        let FaceKeys { mut keys, mut least_corners } = FaceKeys::NONE;
        for &corner in corners {
            let hashes = &hashes[corner];
            let numbers = &self.numbers[corner];
            for cell in 0..PACK_LEN {
                keys[cell] = keys[cell].wrapping_add(hashes[cell]);
                least_corners[cell] = least_corners[cell].min(numbers[cell]);
            }
        }
        *joined = FaceKeys { keys, least_corners };
    }
}

impl FaceKeys {
    const NONE: Self = Self { keys: [0; PACK_LEN], least_corners: [i64::MAX; PACK_LEN] };
}

pub(super) enum Portion<'p> {
    Pack(&'p Pack),
    /// An element that is in no pack. It is number `k` of the batch, and its numbers start at `slot`.
    Single {
        k: usize,
        element_type: ElementType,
        slot: usize,
        numbers: &'p [i64],
    },
}

/// Goes through a batch, whose first element has the name `first_name`.
///
/// Solids of the types that `packs` accepts come in packs, and so may come out of order.
pub(super) fn for_each_portion(
    elements: &Elements<i64>,
    first_name: u64,
    packs: impl Fn(ElementType) -> bool,
    mut each: impl FnMut(Portion<'_>),
) {
    let corners_if_packed = |element_type: ElementType| {
        let is_packed = element_type.dimension() == Some(3) && packs(element_type);
        element_type.corner_count().filter(|_| is_packed)
    };
    let mut by_shape: [Pack; SHAPES] = Zeroable::zeroed();
    let size = elements.section_type.vertex_count();
    let mut done = 0;
    // Most sections have straight cells of one shape, which fill packs without a look at each.
    if let Some(size) = size
        && corners_if_packed(elements.section_type) == Some(size)
    {
        let fill = [Pack::fill::<4>, Pack::fill::<5>, Pack::fill::<6>, Pack::fill::<8>];
        let mut pack = Pack::zeroed();
        while done + PACK_LEN <= elements.len() {
            fill[shape_of(size)](&mut pack, first_name, done, elements.vertices());
            each(Portion::Pack(&pack));
            done += PACK_LEN;
        }
    }
    let mut slot = done * size.unwrap_or(0);
    for k in done..elements.len() {
        let (element_type, len) = match size {
            Some(size) => (elements.section_type, size),
            None if elements.section_type == ElementType::Mixed => {
                (elements.types()[k], elements.offsets()[k + 1] - slot)
            }
            None => (elements.section_type, elements.offsets()[k + 1] - slot),
        };
        let numbers = &elements.vertices()[slot..slot + len];
        if let Some(corners) = corners_if_packed(element_type) {
            let pack = &mut by_shape[shape_of(corners)];
            pack.push(first_name + k as u64, slot, &numbers[..corners]);
            if pack.len == PACK_LEN {
                each(Portion::Pack(pack));
                pack.len = 0;
            }
        } else {
            each(Portion::Single { k, element_type, slot, numbers });
        }
        slot += len;
    }
    by_shape.iter().filter(|pack| pack.len > 0).for_each(|pack| each(Portion::Pack(pack)));
}
