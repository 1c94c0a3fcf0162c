//! The faces and edges of a rank's own cells, each listed once, and who else has them.

use smallvec::SmallVec;

use super::Mesh;
use super::agreement::check_local_count;
use super::faces::wide_key;
use super::matching::{FaceKey, FaceMatching};
use crate::comm::{Ragged, Team};
use crate::error::{Result, ensure};

/// This rank's own cells with their faces, edges and vertices, as DMPlex and its like hold a mesh.
///
/// The two sides of a periodic boundary are the same faces, edges and vertices here. All ranks that
/// have a face or an edge list its corners, and so its sides, in the same order.
///
/// ```no_run
/// # fn example(mesh: &parcgns::mesh::Mesh) -> parcgns::Result<()> {
/// let topology = mesh.topology()?;
/// for &face in topology.entities(3).sides(0) {
///     println!("cell 0 has a face with the edges {:?}", topology.entities(2).sides(face as usize));
/// }
/// # Ok(()) }
/// ```
pub struct Topology {
    by_dimension: Vec<Entities>,
    mesh_vertices: Vec<usize>,
}

/// The vertices, the edges, the faces or the cells of a [`Topology`], numbered from 0.
#[derive(Default)]
pub struct Entities {
    pub(crate) corners: Ragged<u32>,
    pub(crate) sides: Ragged<u32>,
    shared: Vec<SharedEntity>,
}

/// A vertex, an edge or a face that another rank has too, and owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SharedEntity {
    /// Its number on this rank.
    pub number: usize,
    /// The lowest rank that has it.
    pub owner: usize,
    /// Its number on that rank.
    pub number_on_owner: usize,
}

impl Topology {
    /// The vertices for the dimension 0, the edges for 1, and so on up to the cells, which keep their local numbers.
    ///
    /// # Panics
    /// If the dimension is higher than that of the cells.
    pub fn entities(&self, dimension: usize) -> &Entities {
        &self.by_dimension[dimension]
    }

    /// For each vertex, the local number that it or a periodic image of it has in the mesh.
    pub fn mesh_vertices(&self) -> &[usize] {
        &self.mesh_vertices
    }
}

impl Entities {
    /// How many this rank has.
    pub fn len(&self) -> usize {
        self.corners.len()
    }

    /// Whether this rank has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The topology's vertices at its corners. Those of a cell are in the cell's order.
    pub fn corners(&self, number: usize) -> &[u32] {
        self.corners.row(number)
    }

    /// The entities of the next lower dimension that bound it.
    ///
    /// A cell's are in the order of its faces. A face's first edge leads from its first corner to its second.
    pub fn sides(&self, number: usize) -> &[u32] {
        self.sides.row(number)
    }

    /// Those that another rank owns, in ascending order.
    pub fn shared(&self) -> &[SharedEntity] {
        &self.shared
    }
}

impl std::fmt::Debug for Topology {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Topology").field(&self.by_dimension).finish()
    }
}

impl std::fmt::Debug for Entities {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} entities, of which {} are another rank's", self.len(), self.shared.len())
    }
}

/// The corners of a face or an edge, by their local numbers in the mesh.
type Corners = SmallVec<[usize; 8]>;

/// Numbers faces or edges in the order in which they first appear.
struct Numbering<'m> {
    mesh: &'m Mesh,
    /// The topology's number of each of the mesh's vertices. These ascend with the ids.
    numbers: &'m [u32],
    corners: Ragged<u32>,
    /// For each entity, what tells it from one with the same corners across a periodic boundary.
    twists: Vec<u64>,
    /// Each vertex starts a chain of the entities whose first corner it is.
    latest: Vec<u32>,
    earlier: Vec<u32>,
}

const NONE: u32 = u32::MAX;

impl<'m> Numbering<'m> {
    fn new(mesh: &'m Mesh, numbers: &'m [u32], vertices: usize) -> Self {
        Self {
            mesh,
            numbers,
            corners: Ragged::default(),
            twists: Vec::new(),
            latest: vec![NONE; vertices],
            earlier: Vec::new(),
        }
    }

    /// Lets the corners start at the lowest one, and go on to the lower of its neighbours.
    fn put_in_order(&self, corners: &mut [usize]) {
        let number = |position: usize| self.numbers[corners[position]];
        let lowest = (0..corners.len()).min_by_key(|&position| number(position)).unwrap_or(0);
        corners.rotate_left(lowest);
        if self.numbers[corners[corners.len() - 1]] < self.numbers[corners[1]] {
            corners[1..].reverse();
        }
    }

    fn twist(&self, cell: usize, corners: &[usize]) -> u64 {
        let is_image =
            |&corner: &usize| !self.mesh.vertex_distribution.image_id(corner).image().is_original();
        if self.mesh.layout.periodicity.is_empty() || !corners.iter().any(is_image) {
            return 0;
        }
        let images = self.mesh.without_period(cell, corners.iter().copied());
        let moved = images.iter().filter(|corner| !corner.image().is_original());
        wide_key(moved.map(|corner| corner.bits as usize), 0).map_or(0, |[hash, _]| hash)
    }

    /// The number of a cell's face or edge, whose corners are in order, and whether it is new.
    fn number_of(&mut self, cell: usize, corners: &[usize]) -> (u32, bool) {
        let twist = self.twist(cell, corners);
        let numbers = || corners.iter().map(|&corner| self.numbers[corner]);
        let first = self.numbers[corners[0]] as usize;
        let mut known = self.latest[first];
        while known != NONE {
            let entity = known as usize;
            if self.corners.row(entity).iter().copied().eq(numbers())
                && self.twists[entity] == twist
            {
                return (known, false);
            }
            known = self.earlier[entity];
        }
        let new = self.earlier.len() as u32;
        self.earlier.push(std::mem::replace(&mut self.latest[first], new));
        self.twists.push(twist);
        self.corners.push(numbers());
        (new, true)
    }
}

/// The vertices of a topology.
struct Vertices {
    /// The topology's number of each of the mesh's vertices that is a corner.
    numbers: Vec<u32>,
    mesh_vertices: Vec<usize>,
    ids: Vec<u64>,
    is_shared: Vec<bool>,
}

impl Vertices {
    fn of(mesh: &Mesh) -> Self {
        let ids = mesh.vertex_distribution.ids();
        let mut is_corner = vec![false; ids.len()];
        for &corner in mesh.owned_cells().flat_map(|cell| cell.corners()) {
            is_corner[corner] = true;
        }
        let mut corners: Vec<usize> = (0..ids.len()).filter(|&vertex| is_corner[vertex]).collect();
        corners.sort_by_key(|&vertex| ids[vertex]);
        let mut numbers = vec![NONE; ids.len()];
        let mut mesh_vertices = Vec::new();
        for images in corners.chunk_by(|&one, &other| ids[one] == ids[other]) {
            images.iter().for_each(|&image| numbers[image] = mesh_vertices.len() as u32);
            mesh_vertices.push(images[0]);
        }
        let mut is_shared = vec![false; mesh_vertices.len()];
        for &vertex in mesh.neighbours.iter().flat_map(|neighbour| &neighbour.vertices) {
            if is_corner[vertex] {
                is_shared[numbers[vertex] as usize] = true;
            }
        }
        Self {
            numbers,
            ids: mesh_vertices.iter().map(|&vertex| ids[vertex]).collect(),
            mesh_vertices,
            is_shared,
        }
    }

    /// The entities that a lower rank has too. `twists` is empty for vertices. Collective.
    fn find_shared(&self, team: &Team, corners: &Ragged<u32>, twists: &[u64]) -> Vec<SharedEntity> {
        let may_be_shared = |&entity: &usize| {
            corners.row(entity).iter().all(|&corner| self.is_shared[corner as usize])
        };
        let candidates: Vec<usize> = (0..corners.len()).filter(may_be_shared).collect();
        let key = |&entity: &usize| {
            let ids = corners.row(entity).iter().map(|&corner| self.ids[corner as usize] as usize);
            FaceKey::in_set(ids, twists.get(entity).map_or(0, |&twist| twist as usize))
                .with_priority(team.rank() as u64)
        };
        let matching = FaceMatching::new(team, &candidates.iter().map(key).collect::<Vec<_>>());
        let own: Vec<[usize; 2]> = candidates.iter().map(|&entity| [team.rank(), entity]).collect();
        let owners = candidates.into_iter().zip(matching.values_of_first_sides(team, &own));
        let shared = owners.map(|(number, [owner, number_on_owner])| SharedEntity {
            number,
            owner,
            number_on_owner,
        });
        shared.filter(|entity| entity.owner != team.rank()).collect()
    }
}

impl Mesh {
    /// Finds the faces and edges of this rank's own cells, and which rank owns each. Collective.
    ///
    /// # Errors
    /// - `Unsupported` if a cell has a corner twice, as in a mesh with only one cell between its periodic sides.
    /// - `Limit` if a rank would have 2^32 or more faces or edges.
    /// - `Mismatch` if another rank makes a different call.
    pub fn topology(&self) -> Result<Topology> {
        let team = self.team();
        let dimension = self.cells.dimension();
        let vertices = Vertices::of(self);
        let numbers = &vertices.numbers;
        let count = vertices.ids.len();
        let corners = self
            .owned_cells()
            .map(|cell| cell.corners().iter().map(|&corner| numbers[corner]))
            .collect();
        let mut cells = Entities { corners, ..Entities::default() };
        team.agree("find the topology of a mesh", self.check_corners(&cells.corners))?;

        let mut faces = Numbering::new(self, numbers, count);
        let mut edges = Numbering::new(self, numbers, count);
        let mut edges_of_faces = Ragged::default();
        let mut corners = Corners::new();
        let with_faces = if dimension > 1 { cells.len() } else { 0 };
        for (number, cell) in self.cells.iter().take(with_faces).enumerate() {
            cells.sides.push((0..cell.face_count()).map(|face| {
                corners.clear();
                cell.face(face).for_each(|corner| corners.push(corner));
                faces.put_in_order(&mut corners);
                let (face, is_new) = faces.number_of(number, &corners);
                if is_new && dimension == 3 {
                    edges_of_faces.push((0..corners.len()).map(|corner| {
                        let mut ends = [corners[corner], corners[(corner + 1) % corners.len()]];
                        edges.put_in_order(&mut ends);
                        edges.number_of(number, &ends).0
                    }));
                }
                face
            }));
        }

        let with_sides = |numbering: Numbering<'_>, sides: Option<Ragged<u32>>| {
            let Numbering { corners, twists, .. } = numbering;
            let shared = vertices.find_shared(team, &corners, &twists);
            Entities { sides: sides.unwrap_or_else(|| corners.clone()), corners, shared }
        };
        let own_numbers: Ragged<u32> = (0..count as u32).map(|vertex| [vertex]).collect();
        let mut by_dimension = vec![Entities {
            shared: vertices.find_shared(team, &own_numbers, &[]),
            corners: own_numbers,
            sides: Ragged { offsets: vec![0; count + 1], values: Vec::new() },
        }];
        match dimension {
            3 => by_dimension
                .extend([with_sides(edges, None), with_sides(faces, Some(edges_of_faces))]),
            2 => by_dimension.push(with_sides(faces, None)),
            _ => cells.sides = cells.corners.clone(),
        }
        by_dimension.push(cells);
        Ok(Topology { by_dimension, mesh_vertices: vertices.mesh_vertices })
    }

    fn check_corners(&self, corners: &Ragged<u32>) -> Result<()> {
        // No cell has more faces or edges than three times its corners.
        check_local_count(3 * corners.values.len() as u64, "faces or edges")?;
        let mut last_cell = vec![usize::MAX; self.vertex_distribution.len()];
        for (cell, corners) in corners.rows().enumerate() {
            ensure!(
                corners.iter().all(|&corner| std::mem::replace(&mut last_cell[corner as usize], cell) != cell),
                Unsupported,
                "the cell with the id {} has a corner twice, so it has collapsed or reaches across a whole period",
                self.cell_distribution.ids()[cell]
            );
        }
        Ok(())
    }
}
