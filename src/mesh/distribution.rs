//! Which rank has which cells or vertices, and the plans by which values move.

use std::ops::Range;

use bytemuck::Pod;

use super::agreement::{ItemKind, ValueCount, check_same_ranks};
use crate::comm::{Ragged, Route, Team, pick, put};
use crate::error::{Result, ensure};
use crate::plan::{Share, even, holder};
use crate::read::Array;
use crate::sids::View;
use crate::values::{Value, zeroed};

/// The route from some cells or vertices to their homes.
///
/// An item's *home* is the rank whose even share of the file holds it. That rank reads and writes
/// the item, and any rank can work out from an id which one it is.
pub(super) struct Homes {
    pub route: Route,
    /// The ids of the items whose home is this rank.
    pub range: Range<u64>,
    /// For each item that arrives here, its position in `range`.
    pub positions: Vec<u32>,
}

impl Homes {
    /// Finds the homes of the items with these ids, of which the zone has `total`. Collective.
    pub fn of(team: &Team, ids: &[u64], total: u64) -> Self {
        let route = Route::to(team, ids.iter().map(|&id| holder(total, team.size(), id)));
        let range = even(total, team.rank(), team.size());
        let positions =
            route.forward(team, 1, ids).into_iter().map(|id| (id - range.start) as u32).collect();
        Self { route, range, positions }
    }

    pub fn len(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    /// Fetches `width` values for each item from its home. Collective.
    pub fn fetch<T: Pod>(&self, team: &Team, width: usize, at_home: &[T]) -> Vec<T> {
        self.route.backward(team, width, &pick(at_home, width, &self.positions))
    }

    /// Fetches a list for each item from its home. Collective.
    pub fn fetch_lists<T: Pod>(&self, team: &Team, at_home: &Ragged<T>) -> Ragged<T> {
        let list_at = |&position: &u32| at_home.row(position as usize).iter().copied();
        self.route.backward_lists(team, &self.positions.iter().map(list_at).collect())
    }

    /// Sends `width` values for each item to its home. Returns those that arrive, in file order. Collective.
    pub fn deliver<T: Pod>(&self, team: &Team, width: usize, values: &[T]) -> Vec<T> {
        let arrived = self.route.forward(team, width, values);
        let mut at_home = bytemuck::zeroed_vec(self.len() * width);
        put(&mut at_home, width, &self.positions, &arrived);
        at_home
    }
}

/// Reads this rank's even share of an array, with each item's components side by side. Collective.
pub(super) fn read_even_share<T: Value>(array: &Array<'_>) -> Result<Vec<T>> {
    let team = array.team();
    let width = array.components();
    let share = even(array.len(), team.rank(), team.size());
    let items = share.end - share.start;
    let allocated = zeroed(items * width as u64).map_err(|error| array.locate(error));
    let mut values = team.agree_on_result(allocated)?;
    let rows = ndarray::ArrayViewMut2::from_shape((items as usize, width), &mut values[..]);
    array.read_into(Share::Even, rows.expect("the rows have that many values"))?;
    Ok(values)
}

/// A cell or a vertex that this rank has, but another owns.
#[derive(Clone, Copy)]
pub(super) struct Ghost {
    pub local_number: usize,
    pub owner: usize,
    pub id: u64,
}

/// Copies values from the ranks that own them to the ranks that have them as ghosts.
#[derive(Default)]
pub(super) struct Halo {
    route: Route,
    /// The local numbers of the items that other ranks need from this one.
    sources: Vec<u32>,
    /// The local numbers of this rank's ghosts.
    targets: Vec<u32>,
}

impl Halo {
    /// `local_number_of` is called on a ghost's owner, with the ghost's id. Collective.
    pub fn new(
        team: &Team,
        ghosts: impl Iterator<Item = Ghost> + Clone,
        local_number_of: impl Fn(u64) -> usize,
    ) -> Self {
        let route = Route::to(team, ghosts.clone().map(|ghost| ghost.owner));
        let (targets, ids): (Vec<u32>, Vec<u64>) =
            ghosts.map(|ghost| (ghost.local_number as u32, ghost.id)).unzip();
        let requested = route.forward(team, 1, &ids);
        let sources = requested.into_iter().map(|id| local_number_of(id) as u32).collect();
        Self { route, sources, targets }
    }

    /// Collective.
    pub fn update<T: Pod>(&self, team: &Team, width: usize, values: &mut [T]) {
        let copies = self.route.backward(team, width, &pick(values, width, &self.sources));
        put(values, width, &self.targets, &copies);
    }
}

/// The cells or the vertices of a mesh, as they are spread over the ranks.
///
/// An *item* is a cell or a vertex. Values are passed as one slice over all local items, ghosts
/// included, with each item's components side by side.
///
/// ```no_run
/// # fn example(mesh: &parcgns::mesh::Mesh, flow: &parcgns::Fields<'_>) -> parcgns::Result<()> {
/// let cells = mesh.cell_distribution();
/// let mut density: Vec<f64> = cells.read(&flow.field("Density")?)?;
/// density[..cells.owned()].iter_mut().for_each(|value| *value *= 2.0);
/// cells.update(&mut density)?;
/// # Ok(()) }
/// ```
pub struct Distribution {
    pub(super) team: Team,
    kind: ItemKind,
    ids: Vec<u64>,
    owned: usize,
    /// The owners of the ghosts, which follow the owned items.
    owners: Vec<u32>,
    total: u64,
    /// The homes of the owned items.
    pub(super) homes: Homes,
    halo: Halo,
}

impl Distribution {
    /// `ids` start with the owned items, and `owners` are those of the rest. Collective.
    pub(super) fn new(
        team: &Team,
        kind: ItemKind,
        ids: Vec<u64>,
        owners: Vec<u32>,
        total: u64,
    ) -> Self {
        let owned = ids.len() - owners.len();
        let ghosts = owners.iter().zip(owned..).map(|(&owner, local_number)| Ghost {
            local_number,
            owner: owner as usize,
            id: ids[local_number],
        });
        // Owned vertices are always sorted by id. So are the cells of a loaded mesh, and no other has ghost cells.
        let halo = Halo::new(team, ghosts, |id| ids[..owned].partition_point(|&other| other < id));
        Self {
            team: team.without_file(),
            kind,
            homes: Homes::of(team, &ids[..owned], total),
            ids,
            owned,
            owners,
            total,
            halo,
        }
    }

    /// The number of local items, ghosts included.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether this rank has none.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The number of items that this rank owns. They come first.
    pub fn owned(&self) -> usize {
        self.owned
    }

    /// The number of items in the whole zone.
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

    /// Numbers the items globally, so that each rank's own follow those of the rank before it. Collective.
    ///
    /// Returns the number of each local item. Linear algebra libraries and DMPlex number rows this way.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh) -> parcgns::Result<()> {
    /// let rows = mesh.vertex_distribution().numbers_by_rank()?;
    /// let first_cell: Vec<u64> = mesh.cells().at(0).vertices().iter().map(|&v| rows[v]).collect();
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// `Mismatch` if another rank makes a different call.
    pub fn numbers_by_rank(&self) -> Result<Vec<u64>> {
        self.team.agree("number a mesh by rank", Ok(()))?;
        let ([first], _) = self.team.offsets([self.owned as u64]);
        let mut numbers: Vec<u64> = (first..).take(self.len()).collect();
        self.halo.update(&self.team, 1, &mut numbers);
        Ok(numbers)
    }

    /// Overwrites the values of the ghosts with those that their owners have. Collective.
    ///
    /// Each item may have any number of components.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh) -> parcgns::Result<()> {
    /// let cells = mesh.cell_distribution();
    /// let mut velocity = vec![0.0f64; 3 * cells.len()];
    /// cells.update(&mut velocity)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the length of `values` is not a multiple of [`len`](Self::len).
    /// - `Mismatch` if the ranks give different types or numbers of components.
    pub fn update<T: Value>(&self, values: &mut [T]) -> Result<()> {
        let call = format!(
            "update the ghosts' {} values in a mesh of {} {}",
            T::TYPE,
            self.total,
            self.kind.plural()
        );
        let count =
            ValueCount { kind: self.kind, items: self.len(), values: values.len(), width: None };
        let width = count.agree_on_width(&self.team, &call)?;
        self.halo.update(&self.team, width, values);
        Ok(())
    }

    /// Reads the values of all local items, ghosts included, from an array over the whole zone. Collective.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, zone: &parcgns::Zone<'_>) -> parcgns::Result<()> {
    /// let array = zone.solution("Flow")?.field("Density")?;
    /// let density: Vec<f64> = mesh.cell_distribution().read(&array)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if the array does not have [`total`](Self::total) items, or its file is
    ///   open on other ranks than the mesh.
    /// - Any error of [`Array::read`].
    pub fn read<T: Value>(&self, array: &Array<'_>) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(self.len() * array.components());
        self.read_into(array, &mut values).map(|()| values)
    }

    /// Like [`read`](Self::read), into the caller's buffer. Collective.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, flow: &parcgns::Fields<'_>) -> parcgns::Result<()> {
    /// let mut density = vec![0.0f64; mesh.cells().len()];
    /// mesh.cell_distribution().read_into(&flow.field("Density")?, &mut density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of `read`, and `InvalidArgument` if `values` has the wrong length.
    pub fn read_into<T: Value>(&self, array: &Array<'_>, values: &mut [T]) -> Result<()> {
        let width = self.begin("read", array, values.len())?;
        self.spread(width, &read_even_share(array)?, values);
        Ok(())
    }

    /// Writes the values of the local items to a declared array. Collective.
    ///
    /// `values` includes the ghosts, but only each owner's value is stored.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, flow: &parcgns::Writable<parcgns::Fields<'_>>, density: &[f64]) -> parcgns::Result<()> {
    /// let array = flow.declare::<f32>("Density")?; // stored in single precision
    /// mesh.cell_distribution().write(&array, density)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if `values` has the wrong length, the array does not have
    ///   [`total`](Self::total) items, or its file is open on other ranks than the mesh.
    /// - `Conversion` if the values cannot be converted to the array's type.
    /// - `Io` if writing fails.
    pub fn write<T: Value>(
        &self,
        array: &crate::write::Writable<Array<'_>>,
        values: &[T],
    ) -> Result<()> {
        let width = self.begin("write", array, values.len())?;
        let at_home = self.collect(width, values);
        let rows = ndarray::ArrayView2::from_shape((self.homes.len(), width), &at_home[..]);
        array.write_at(Share::Even, rows.expect("the rows have that many values"))
    }

    /// Declares a field of a solution, and [writes](Self::write) it. Collective.
    ///
    /// ```no_run
    /// # fn example(mesh: &parcgns::mesh::Mesh, zone: &parcgns::Writable<parcgns::Zone<'_>>, pressure: &[f64]) -> parcgns::Result<()> {
    /// let flow = zone.solution("Flow", parcgns::Location::Vertex)?;
    /// mesh.vertex_distribution().write_field(&flow, "Pressure", pressure)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Those of `write`, and `AlreadyExists` if the solution has a field of this name.
    pub fn write_field<T: Value>(
        &self,
        fields: &crate::write::Writable<crate::read::Fields<'_>>,
        name: &str,
        values: &[T],
    ) -> Result<()> {
        self.write(&fields.declare::<T>(name)?, values)
    }

    /// Checks that the array and a slice of this length fit the mesh. Collective.
    ///
    /// `verb` is "read" or "write". Returns the number of values of each item.
    pub(crate) fn begin(&self, verb: &str, array: &Array<'_>, values: usize) -> Result<usize> {
        let check = || {
            ensure!(
                array.len() == self.total,
                InvalidArgument,
                "has {} items, but the mesh has {} {}",
                array.len(),
                self.total,
                self.kind.plural()
            );
            check_same_ranks(array.team(), &self.team)
        };
        let checked = check().map_err(|error| array.locate(error));
        array.team().agree(&array.call("use a mesh to read or write"), checked)?;
        let count = ValueCount {
            kind: self.kind,
            items: self.len(),
            values,
            width: Some(array.components()),
        };
        count.agree_on_width(array.team(), &array.call(verb))
    }

    /// Fills the values of all local items from the ranks' even shares in file order. Collective.
    pub(super) fn spread<T: Pod>(&self, width: usize, at_home: &[T], values: &mut [T]) {
        values[..self.owned * width].copy_from_slice(&self.homes.fetch(&self.team, width, at_home));
        self.halo.update(&self.team, width, values);
    }

    /// The reverse of `spread`: returns this rank's even share of the values, in file order. Collective.
    pub(crate) fn collect<T: Pod>(&self, width: usize, values: &[T]) -> Vec<T> {
        self.homes.deliver(&self.team, width, &values[..self.owned * width])
    }
}

impl std::fmt::Debug for Distribution {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} owned and {} copies of {}", self.owned, self.owners.len(), self.total)
    }
}
