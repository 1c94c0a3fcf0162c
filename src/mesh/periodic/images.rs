//! Names the periodic images of a mesh by whole numbers, so that ranks can compare them exactly.

use bytemuck::{Pod, Zeroable};
use petgraph::unionfind::UnionFind;

use super::{Fit, Motion};
use crate::error::{Result, ensure};

/// Which copy of a periodic mesh: how many periods it lies along each of up to three directions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub(in crate::mesh) struct Image {
    periods: [i8; 3],
}

impl Image {
    /// The mesh itself.
    pub const ORIGINAL: Self = Self { periods: [0; 3] };
    /// The sum of three images within this many periods still fits an [`ImageId`].
    const FARTHEST: u8 = 21;

    pub fn is_original(self) -> bool {
        self == Self::ORIGINAL
    }

    pub fn check_distance(self) -> Result<()> {
        ensure!(
            self.periods.iter().all(|periods| periods.unsigned_abs() <= Self::FARTHEST),
            Limit,
            "would need cells that lie over {} periods away; ask for fewer ghost layers",
            Self::FARTHEST
        );
        Ok(())
    }
}

/// The id of a cell or a vertex together with an image, in 63 bits. For the original it is the id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(in crate::mesh) struct ImageId {
    pub bits: u64,
}

impl ImageId {
    const ID_BITS: usize = 42;
    const PERIOD_BITS: usize = 7;
    /// The most cells or vertices that a mesh can have.
    pub const MOST_IDS: u64 = 1 << Self::ID_BITS;

    pub fn new(id: u64, image: Image) -> Self {
        let field = |direction: usize| {
            u64::from(image.periods[direction] as u8 & 0x7f)
                << (Self::ID_BITS + direction * Self::PERIOD_BITS)
        };
        Self { bits: id | field(0) | field(1) | field(2) }
    }

    pub fn original(id: u64) -> Self {
        Self { bits: id }
    }

    pub fn id(self) -> u64 {
        self.bits & (Self::MOST_IDS - 1)
    }

    pub fn image(self) -> Image {
        let periods = |direction: usize| {
            let field = (self.bits >> (Self::ID_BITS + direction * Self::PERIOD_BITS)) as i8;
            // The two shifts extend the sign.
            (field << 1) >> 1
        };
        Image { periods: [0, 1, 2].map(periods) }
    }
}

/// One periodic direction.
#[derive(Clone)]
struct Direction {
    period: Motion,
    /// How many periods lead back to the start, if they are sectors of a circle.
    sectors: Option<i32>,
}

/// The periodic directions of some zones that are joined to each other. Their motions commute.
#[derive(Clone, Default)]
pub(in crate::mesh) struct Directions {
    all: Vec<Direction>,
}

impl Directions {
    fn image_with(&self, periods: impl Fn(usize) -> i32) -> Image {
        let reduced = |direction: usize| match self.all.get(direction).and_then(|each| each.sectors)
        {
            Some(sectors) => (periods(direction) + sectors / 2).rem_euclid(sectors) - sectors / 2,
            None => periods(direction),
        };
        Image { periods: [0, 1, 2].map(|direction| reduced(direction) as i8) }
    }

    pub fn add(&self, one: Image, other: Image) -> Image {
        self.image_with(|n| i32::from(one.periods[n]) + i32::from(other.periods[n]))
    }

    pub fn subtract(&self, one: Image, other: Image) -> Image {
        self.image_with(|n| i32::from(one.periods[n]) - i32::from(other.periods[n]))
    }

    /// The name of an image for a point on the axis, which all rotations leave in its place.
    pub fn on_axis(&self, image: Image) -> Image {
        let rotates = |n: usize| self.all.get(n).is_some_and(|each| each.period.rotates());
        self.image_with(|n| if rotates(n) { 0 } else { image.periods[n].into() })
    }

    /// The motion from the original to an image.
    pub fn motion(&self, image: Image) -> Motion {
        let mut motion = Motion::IDENTITY;
        for (Direction { period, .. }, periods) in self.all.iter().zip(image.periods) {
            let step = if periods < 0 { period.inverse() } else { *period };
            for _ in 0..periods.unsigned_abs() {
                motion = motion.then(&step);
            }
        }
        motion
    }

    /// The image to which an interface leads. A motion that is new becomes another direction.
    fn find_or_add(&mut self, fit: &Fit) -> Option<Image> {
        let reach = |direction: usize| {
            [0, 1, -1, 2, -2].into_iter().take(if direction < self.all.len() { 5 } else { 1 })
        };
        let known = reach(2)
            .flat_map(|k| reach(1).flat_map(move |j| reach(0).map(move |i| [i, j, k])))
            .map(|periods| self.image_with(|direction| periods[direction]))
            .find(|&image| fit.are_alike(&self.motion(image), &fit.motion));
        if known.is_some() {
            return known;
        }
        let period = fit.motion;
        let commutes = |other: &Direction| {
            fit.are_alike(&period.then(&other.period), &other.period.then(&period))
        };
        if self.all.len() == 3 || !self.all.iter().all(commutes) {
            return None;
        }
        let returns = |&sectors: &i32| {
            let around = (0..sectors).fold(Motion::IDENTITY, |motion, _| motion.then(&period));
            fit.are_alike(&around, &Motion::IDENTITY)
        };
        let sectors = period.turn().and_then(|turn| turn.per_circle(1e-5));
        // No ghost layer reaches around a circle of more sectors than this.
        let sectors = sectors.filter(|&count| count <= 128.0).map(|count| count as i32);
        self.all.push(Direction { period, sectors: sectors.filter(returns) });
        Some(self.image_with(|direction| (direction + 1 == self.all.len()).into()))
    }
}

/// An interface between two zones, as far as periodicity is concerned.
pub(in crate::mesh) struct Link<'f> {
    pub zone: usize,
    pub donor: usize,
    pub fit: Option<&'f Fit>,
    /// The number of its points.
    pub size: u64,
}

/// The periodic directions of all zones of a base. Blade rows, for one, each have their own.
#[derive(Clone, Default)]
pub(in crate::mesh) struct Periodicity {
    /// For each zone, the zone whose directions it shares. It is empty if nothing is periodic.
    group_of: Vec<usize>,
    directions: Vec<Directions>,
}

impl Periodicity {
    /// Also returns, for each interface that can be joined, the image of its zone that touches the donor.
    pub fn new(zones: usize, links: &[Link<'_>]) -> (Self, Vec<Option<Image>>) {
        let mut groups = UnionFind::new(zones);
        let mut periodic = Vec::new();
        for (position, link) in links.iter().enumerate() {
            let Some(fit) = link.fit else { continue };
            groups.union(link.zone, link.donor);
            if fit.is_periodic() {
                periodic.push((position, fit));
            }
        }
        let mut images: Vec<_> =
            links.iter().map(|link| link.fit.map(|_| Image::ORIGINAL)).collect();
        if periodic.is_empty() {
            return (Self::default(), images);
        }
        let group_of = groups.into_labeling();
        let mut directions = vec![Directions::default(); zones];
        // Whole sides come before interfaces along an edge, whose motions are sums of theirs.
        periodic.sort_by_key(|&(position, _)| std::cmp::Reverse(links[position].size));
        for (position, fit) in periodic {
            images[position] = directions[group_of[links[position].zone]].find_or_add(fit);
        }
        (Self { group_of, directions }, images)
    }

    pub fn rotates(&self) -> bool {
        self.directions
            .iter()
            .flat_map(|directions| &directions.all)
            .any(|direction| direction.period.rotates())
    }

    pub fn is_empty(&self) -> bool {
        self.group_of.is_empty()
    }

    pub fn of_zone(&self, zone: usize) -> &Directions {
        static NONE: Directions = Directions { all: Vec::new() };
        self.group_of.get(zone).map_or(&NONE, |&group| &self.directions[group])
    }
}
