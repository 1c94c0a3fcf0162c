//! Which rank has which cells or vertices, and the plans by which values move.

use std::ops::Range;

use bytemuck::Pod;

use crate::comm::{Route, Team, pick, put};
use crate::error::{Result, ensure};
use crate::plan::{Share, even, holder};
use crate::read::Array;
use crate::sids::View;
use crate::values::{Value, zeroed};

/// The rank that reads and writes an item in the file is its home.
pub(super) struct Homes {
    pub route: Route,
    /// The items that are at home on this rank.
    pub range: Range<u64>,
    /// For each arrival, its position among those.
    pub positions: Vec<u32>,
}

impl Homes {
    /// The way from the items with these ids to their homes. Collective.
    pub fn of(team: &Team, ids: &[u64], total: u64) -> Self {
        let (route, range) = (
            Route::to(team, ids.iter().map(|&id| holder(total, team.size(), id))),
            even(total, team.rank(), team.size()),
        );
        let positions =
            route.forward(team, 1, ids).into_iter().map(|id| (id - range.start) as u32).collect();
        Self { route, range, positions }
    }

    pub fn len(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    /// Each item's values, from those that the homes have. Collective.
    pub fn fetch<T: Pod>(&self, team: &Team, width: usize, at_home: &[T]) -> Vec<T> {
        self.route.backward(team, width, &pick(at_home, width, &self.positions))
    }

    /// Brings each item's values home. Collective.
    pub fn deliver<T: Pod>(&self, team: &Team, width: usize, values: &[T]) -> Vec<T> {
        let (arrived, mut at_home) =
            (self.route.forward(team, width, values), bytemuck::zeroed_vec(self.len() * width));
        put(&mut at_home, width, &self.positions, &arrived);
        at_home
    }
}

/// This rank's even share of an array, item by item. Collective.
pub(super) fn read_at_home<T: Value>(array: &Array<'_>) -> Result<Vec<T>> {
    let (team, width) = (array.team(), array.components());
    let share = even(array.len(), team.rank(), team.size());
    let mut values = team.agree_on_result(
        zeroed((share.end - share.start) * width as u64).map_err(|error| array.locate(error)),
    )?;
    let rows = ndarray::ArrayViewMut2::from_shape(
        ((share.end - share.start) as usize, width),
        &mut values[..],
    );
    array.read_into(Share::Even, rows.expect("the rows have that many values"))?;
    Ok(values)
}

/// Copies values from the ranks that own them to the others that have them.
#[derive(Default)]
pub(super) struct Halo {
    route: Route,
    sources: Vec<u32>,
    targets: Vec<u32>,
}

impl Halo {
    /// `copies` gives each copy's position here, owner and id; `find` an id's position on its owner. Collective.
    pub fn new(
        team: &Team,
        copies: impl Iterator<Item = (usize, usize, u64)> + Clone,
        find: impl Fn(u64) -> usize,
    ) -> Self {
        let route = Route::to(team, copies.clone().map(|(_, owner, _)| owner));
        let (targets, ids): (Vec<u32>, Vec<u64>) =
            copies.map(|(position, _, id)| (position as u32, id)).unzip();
        Self {
            sources: route.forward(team, 1, &ids).into_iter().map(|id| find(id) as u32).collect(),
            route,
            targets,
        }
    }

    /// Collective.
    pub fn update<T: Pod>(&self, team: &Team, width: usize, values: &mut [T]) {
        let copies = self.route.backward(team, width, &pick(values, width, &self.sources));
        put(values, width, &self.targets, &copies);
    }
}

/// The ranks agree that each has the same number of values for each of its items, and learn it.
pub(super) fn agree_on_width(
    team: &Team,
    call: &str,
    items: usize,
    values: usize,
    needed: Option<usize>,
) -> Result<usize> {
    let own = || {
        let width = needed.unwrap_or(values / items.max(1));
        ensure!(
            items * width == values,
            InvalidArgument,
            "{values} values cannot serve to {call}: this rank has {items} items{}, ghosts included",
            needed.map_or(String::new(), |width| format!(" of {width} each"))
        );
        Ok((
            (),
            if items == 0 {
                [0; 5]
            } else {
                [width as u64, u32::MAX.saturating_sub(width as u32).into(), 1, 0, 0]
            },
        ))
    };
    let ((), [most, below_limit, any, ..]) = team.agree_on_maxima(call, own())?;
    let least = u64::from(u32::MAX) - below_limit;
    ensure!(
        any == 0 || least == most,
        Mismatch,
        "the ranks disagree: they tried to {call} with {least} to {most} values an item"
    );
    Ok(needed.unwrap_or(most as usize))
}

/// The cells or the vertices of a mesh, as they are spread over the ranks.
///
/// Values come as a slice over all local items, with an item's components side by side. The plans
/// by which they move are built with the mesh.
pub struct Distribution {
    pub(super) team: Team,
    ids: Vec<u64>,
    owned: usize,
    /// Of the items after the owned ones.
    owners: Vec<u32>,
    total: u64,
    /// From the owned items.
    pub(super) homes: Homes,
    halo: Halo,
}

impl Distribution {
    /// `ids` start with the owned items, and `owners` are those of the rest. Collective.
    pub(super) fn new(team: &Team, ids: Vec<u64>, owners: Vec<u32>, total: u64) -> Self {
        let owned = ids.len() - owners.len();
        let copies = owners
            .iter()
            .zip(owned..)
            .map(|(&owner, position)| (position, owner as usize, ids[position]));
        // Only a loaded mesh has copies of cells, and there the owned ids are in order.
        let halo = Halo::new(team, copies, |id| ids[..owned].partition_point(|&other| other < id));
        Self {
            team: team.without_file(),
            homes: Homes::of(team, &ids[..owned], total),
            ids,
            owned,
            owners,
            total,
            halo,
        }
    }

    /// The number of local items, copies of other ranks' included.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether this rank has none.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The number that this rank owns. They come first.
    pub fn owned(&self) -> usize {
        self.owned
    }

    /// The number in the whole zone.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Each local item's position in the file's order, from 0.
    pub fn ids(&self) -> &[u64] {
        &self.ids
    }

    /// The one rank that owns a local item.
    pub fn owner(&self, item: usize) -> usize {
        item.checked_sub(self.owned).map_or(self.team.rank(), |copy| self.owners[copy] as usize)
    }

    /// A number for each local item, such that each rank's owned ones follow those of the rank
    /// before. Linear algebra libraries and DMPlex number so. Collective.
    pub fn numbers_by_rank(&self) -> Result<Vec<u64>> {
        self.team.agree("number a mesh by rank", Ok(()))?;
        let ([first], _) = self.team.offsets([self.owned as u64]);
        let mut numbers: Vec<u64> = (first..).take(self.len()).collect();
        self.halo.update(&self.team, 1, &mut numbers);
        Ok(numbers)
    }

    /// Gives the copies the values that their owners have. Collective.
    pub fn update<T: Value>(&self, values: &mut [T]) -> Result<()> {
        let call = format!("update {} copies on {} items", T::TYPE, self.total);
        let width = agree_on_width(&self.team, &call, self.len(), values.len(), None)?;
        self.halo.update(&self.team, width, values);
        Ok(())
    }

    /// Reads an array over the whole zone into the local order, copies included. Collective.
    pub fn read<T: Value>(&self, array: &Array<'_>) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(self.len() * array.components());
        self.read_into(array, &mut values).map(|()| values)
    }

    /// Like [`read`](Self::read), into the caller's buffer. Collective.
    pub fn read_into<T: Value>(&self, array: &Array<'_>, values: &mut [T]) -> Result<()> {
        let width = self.begin("be read from", array, values.len())?;
        self.spread(width, &read_at_home(array)?, values);
        Ok(())
    }

    /// Writes a declared array from the local order. Each value comes from its owner. Collective.
    pub fn write<T: Value>(
        &self,
        array: &crate::write::Writable<Array<'_>>,
        values: &[T],
    ) -> Result<()> {
        let width = self.begin("be written to", array, values.len())?;
        let at_home = self.collect(width, values);
        array.write_at(
            Share::Even,
            ndarray::ArrayView2::from_shape((self.homes.len(), width), &at_home[..])
                .expect("the rows have that many values"),
        )
    }

    /// Declares a field of a solution, and [writes](Self::write) it. Collective.
    pub fn write_field<T: Value>(
        &self,
        fields: &crate::write::Writable<crate::read::Fields<'_>>,
        name: &str,
        values: &[T],
    ) -> Result<()> {
        self.write(&fields.declare::<T>(name)?, values)
    }

    pub(crate) fn begin(&self, verb: &str, array: &Array<'_>, values: usize) -> Result<usize> {
        let fits = || {
            ensure!(
                array.len() == self.total,
                InvalidArgument,
                "has {} items, but the mesh has {}",
                array.len(),
                self.total
            );
            let (own, theirs) =
                ([self.team.rank(), self.team.size()], [array.team().rank(), array.team().size()]);
            ensure!(own == theirs, InvalidArgument, "is open on other ranks than the mesh's");
            Ok(())
        };
        array.team().agree(
            &array.call("move a mesh's values of"),
            fits().map_err(|error| array.locate(error)),
        )?;
        agree_on_width(
            array.team(),
            &array.call(verb),
            self.len(),
            values,
            Some(array.components()),
        )
    }

    pub(super) fn spread<T: Pod>(&self, width: usize, at_home: &[T], values: &mut [T]) {
        values[..self.owned * width].copy_from_slice(&self.homes.fetch(&self.team, width, at_home));
        self.halo.update(&self.team, width, values);
    }

    /// This rank's even share of the values, in the file's order. Collective.
    pub(crate) fn collect<T: Pod>(&self, width: usize, values: &[T]) -> Vec<T> {
        self.homes.deliver(&self.team, width, &values[..self.owned * width])
    }
}

impl std::fmt::Debug for Distribution {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} owned and {} copies of {}", self.owned, self.owners.len(), self.total)
    }
}
