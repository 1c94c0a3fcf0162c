static const char help[] =
    "Builds a labelled DMPlex from a distributed mesh of parcgns, and times each part.\n"
    "  plex -mesh wing.cgns            the first base, with its zones and periodic sides joined\n"
    "  plex -mesh wing.cgns -check     also checks the DMPlex, and prints its sizes\n"
    "  plex -mesh wing.cgns -petsc     PETSc's own parallel load, for comparison\n";

#include <parcgns.h>
#include <pcgnslib.h>
#include <petscdmplex.h>
#include <petscsf.h>

#define CallCGNS(call) PetscCheck((call) == CG_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", cg_get_error())

/* The vertices, edges, faces or cells of this rank. They become the points from `first` on. */
typedef struct {
  PetscInt count, first;
  cgsize_t *corner_offsets, *corners, *side_offsets, *sides;
} Stratum;

typedef struct {
  int mesh;
  PetscInt dimension, axes, points;
  Stratum of_dimension[4];
} Input;

/* How PETSc lists the sides of one shape. */
typedef struct {
  PetscInt sides;
  DMPolytopeType types[6];
  PetscInt corners[6][4]; /* by their positions among the shape's */
  PetscInt last_found[6]; /* where parcgns had each side in the last entity of this shape */
} Shape;

static PetscInt size_of(int mesh, int what) {
  cgsize_t size = 0;
  parcgns_mesh_size(mesh, what, &size);
  return size;
}

static PetscErrorCode integers(int mesh, int what, int part, cgsize_t *count, cgsize_t **values) {
  PetscFunctionBeginUser;
  CallCGNS(parcgns_mesh_integers(mesh, what, part, 0, count, NULL));
  PetscCall(PetscMalloc1(*count, values));
  CallCGNS(parcgns_mesh_integers(mesh, what, part, *count, count, *values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode read_input(const char path[], Input *in) {
  int file;
  cgsize_t count, *types;

  PetscFunctionBeginUser;
  CallCGNS(cgp_open(path, CG_MODE_READ, &file));
  CallCGNS(parcgns_mesh_load_base(file, 1, PARCGNS_PARTITION_HILBERT, 0, &in->mesh));
  CallCGNS(cgp_close(file));
  CallCGNS(parcgns_mesh_find_topology(in->mesh));
  in->dimension = size_of(in->mesh, PARCGNS_CELL_DIMENSION);
  in->axes = size_of(in->mesh, PARCGNS_PHYSICAL_DIMENSION);
  PetscCall(integers(in->mesh, PARCGNS_CELL_TYPES, 0, &count, &types));
  for (cgsize_t cell = 0; cell < count; cell++)
    PetscCheck(types[cell] != CGNS_ENUMV(NGON_n) && types[cell] != CGNS_ENUMV(NFACE_n), PETSC_COMM_SELF,
               PETSC_ERR_SUP, "a DMPlex cannot hold polygons or polyhedra");
  PetscCall(PetscFree(types));

  /* PETSc numbers the cells, the vertices, the faces, and then the edges. */
  in->points = 0;
  for (PetscInt turn = 0; turn <= in->dimension; turn++) {
    PetscInt dimension = turn == 0 ? in->dimension : turn == 1 ? 0 : in->dimension + 1 - turn;
    Stratum *each = &in->of_dimension[dimension];
    PetscCall(integers(in->mesh, PARCGNS_ENTITY_CORNERS, dimension, &count, &each->corners));
    PetscCall(integers(in->mesh, PARCGNS_ENTITY_SIDES, dimension, &count, &each->sides));
    PetscCall(integers(in->mesh, PARCGNS_ENTITY_CORNER_OFFSETS, dimension, &count, &each->corner_offsets));
    PetscCall(integers(in->mesh, PARCGNS_ENTITY_SIDE_OFFSETS, dimension, &count, &each->side_offsets));
    each->count = count - 1;
    each->first = in->points;
    in->points += each->count;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static DMPolytopeType type_of(const Input *in, PetscInt dimension, PetscInt entity) {
  const cgsize_t *offsets = in->of_dimension[dimension].corner_offsets;
  switch (offsets[entity + 1] - offsets[entity]) {
  case 1: return DM_POLYTOPE_POINT;
  case 2: return DM_POLYTOPE_SEGMENT;
  case 3: return DM_POLYTOPE_TRIANGLE;
  case 4: return dimension == 2 ? DM_POLYTOPE_QUADRILATERAL : DM_POLYTOPE_TETRAHEDRON;
  case 5: return DM_POLYTOPE_PYRAMID;
  case 6: return DM_POLYTOPE_TRI_PRISM;
  default: return DM_POLYTOPE_HEXAHEDRON;
  }
}

/* Copies an entity's corners, and turns a volume's first face the other way, as PETSc has it. */
static PetscErrorCode copy_corners(DMPolytopeType type, const cgsize_t *from, PetscInt corners[]) {
  PetscFunctionBeginHot;
  for (PetscInt corner = 0; corner < DMPolytopeTypeGetNumVertices(type); corner++) corners[corner] = from[corner];
  if (DMPolytopeTypeGetDim(type) == 3) PetscCall(DMPlexInvertCell(type, corners));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode vertices_of(DM dm, PetscInt point, PetscInt vertices[]) {
  PetscInt size, depth, *closure = NULL;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetTransitiveClosure(dm, point, PETSC_TRUE, &size, &closure));
  for (PetscInt at = 0; at < size; at++) {
    PetscCall(DMPlexGetPointDepth(dm, closure[2 * at], &depth));
    if (depth == 0) *vertices++ = closure[2 * at];
  }
  PetscCall(DMPlexRestoreTransitiveClosure(dm, point, PETSC_TRUE, &size, &closure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Learns a shape from PETSc's reference cell. */
static PetscErrorCode describe(DMPolytopeType type, Shape *shape) {
  PetscInt corners[8], of_side[4];
  const PetscInt *cone, *orientations;
  DM cell;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateReferenceCell(PETSC_COMM_SELF, type, &cell));
  PetscCall(vertices_of(cell, 0, corners));
  PetscCall(DMPlexGetCone(cell, 0, &cone));
  PetscCall(DMPlexGetConeOrientation(cell, 0, &orientations));
  shape->sides = DMPolytopeTypeGetConeSize(type);
  for (PetscInt side = 0; side < shape->sides; side++) {
    PetscCall(DMPlexGetCellType(cell, cone[side], &shape->types[side]));
    PetscCall(vertices_of(cell, cone[side], of_side));
    const PetscInt *order = DMPolytopeTypeGetVertexArrangement(shape->types[side], orientations[side]);
    for (PetscInt corner = 0; corner < DMPolytopeTypeGetNumVertices(shape->types[side]); corner++)
      while (corners[shape->corners[side][corner]] != of_side[order[corner]]) shape->corners[side][corner]++;
  }
  PetscCall(DMDestroy(&cell));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds which of an entity's `sides` has these corners, and how it is turned. `at` is a first guess. */
static PetscErrorCode find_side(const Stratum *below, const cgsize_t sides[], PetscInt count, DMPolytopeType type,
                                const PetscInt wanted[], PetscInt *at, PetscInt *orientation) {
  PetscInt size = DMPolytopeTypeGetNumVertices(type), corners[4];
  PetscBool found = PETSC_FALSE;

  PetscFunctionBeginHot;
  for (PetscInt tries = 0; tries < count; tries++, *at = (*at + 1) % count) {
    const cgsize_t *offsets = below->corner_offsets + sides[*at];
    if (offsets[1] - offsets[0] != size) continue;
    for (PetscInt corner = 0; corner < size; corner++) corners[corner] = below->corners[offsets[0] + corner];
    PetscCall(DMPolytopeMatchVertexOrientation(type, corners, wanted, orientation, &found));
    if (found) PetscFunctionReturn(PETSC_SUCCESS);
  }
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_PLIB, "a side is missing");
}

static PetscErrorCode set_cones(DM dm, const Input *in) {
  Shape shapes[DM_NUM_POLYTOPES] = {0};
  PetscInt *cones, *orientations, corners[8], wanted[4], next;
  PetscSection section;

  PetscFunctionBeginUser;
  PetscCall(DMPlexSetChart(dm, 0, in->points));
  for (PetscInt dimension = 1; dimension <= in->dimension; dimension++) {
    const Stratum *each = &in->of_dimension[dimension];
    for (PetscInt entity = 0; entity < each->count; entity++)
      PetscCall(DMPlexSetConeSize(dm, each->first + entity, each->side_offsets[entity + 1] - each->side_offsets[entity]));
  }
  PetscCall(DMSetUp(dm));
  PetscCall(DMPlexGetConeSection(dm, &section));
  PetscCall(DMPlexGetCones(dm, &cones));
  PetscCall(DMPlexGetConeOrientations(dm, &orientations));
  for (PetscInt dimension = 1; dimension <= in->dimension; dimension++) {
    const Stratum *each = &in->of_dimension[dimension], *below = each - 1;
    if (each->count == 0) continue;
    PetscCall(PetscSectionGetOffset(section, each->first, &next));
    if (dimension == 1) {
      for (PetscInt end = 0; end < 2 * each->count; end++) cones[next++] = below->first + each->sides[end];
      continue;
    }
    for (PetscInt entity = 0; entity < each->count; entity++) {
      DMPolytopeType type = type_of(in, dimension, entity);
      const cgsize_t *sides = each->sides + each->side_offsets[entity];
      Shape *shape = &shapes[type];

      if (shape->sides == 0) PetscCall(describe(type, shape));
      PetscCall(copy_corners(type, each->corners + each->corner_offsets[entity], corners));
      for (PetscInt side = 0; side < shape->sides; side++, next++) {
        PetscInt *at = &shape->last_found[side];
        for (PetscInt corner = 0; corner < 4; corner++) wanted[corner] = corners[shape->corners[side][corner]];
        PetscCall(find_side(below, sides, shape->sides, shape->types[side], wanted, at, &orientations[next]));
        cones[next] = below->first + sides[*at];
      }
    }
  }
  PetscCall(DMPlexSymmetrize(dm));
  PetscCall(DMPlexStratify(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc would find the types itself, but through a hash table with an entry for each point. */
static PetscErrorCode label_types(DM dm, const Input *in) {
  DMLabel label;
  IS stratum;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(dm, "celltype"));
  PetscCall(DMPlexGetCellTypeLabel(dm, &label));
  for (PetscInt dimension = 0; dimension <= in->dimension; dimension++) {
    const Stratum *each = &in->of_dimension[dimension];
    PetscInt counts[DM_NUM_POLYTOPES] = {0}, *points;

    for (PetscInt entity = 0; entity < each->count; entity++) counts[type_of(in, dimension, entity)]++;
    for (DMPolytopeType type = 0; type < DM_NUM_POLYTOPES; type++) {
      if (counts[type] == 0) continue;
      if (counts[type] == each->count) {
        PetscCall(DMLabelSetStratumBounds(label, type, each->first, each->first + each->count));
        continue;
      }
      PetscCall(PetscMalloc1(counts[type], &points));
      for (PetscInt entity = 0, found = 0; entity < each->count; entity++)
        if (type_of(in, dimension, entity) == type) points[found++] = each->first + entity;
      PetscCall(ISCreateGeneral(PETSC_COMM_SELF, counts[type], points, PETSC_OWN_POINTER, &stratum));
      PetscCall(DMLabelSetStratumIS(label, type, stratum));
      PetscCall(ISDestroy(&stratum));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells PETSc which points other ranks own, and their numbers there. */
static PetscErrorCode set_owners(DM dm, const Input *in) {
  cgsize_t counts[3], *owners[3];
  PetscInt total = 0, next = 0, firsts[3], *all_firsts, *leaves;
  PetscSFNode *roots;
  PetscMPIInt ranks;
  PetscSF sf;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  for (PetscInt dimension = 0; dimension < in->dimension; dimension++) {
    PetscCall(integers(in->mesh, PARCGNS_ENTITY_OWNERS, dimension, &counts[dimension], &owners[dimension]));
    total += counts[dimension] / 3;
    firsts[dimension] = in->of_dimension[dimension].first;
  }
  PetscCall(PetscMalloc1(ranks * in->dimension, &all_firsts));
  PetscCallMPI(MPI_Allgather(firsts, in->dimension, MPIU_INT, all_firsts, in->dimension, MPIU_INT, PETSC_COMM_WORLD));
  PetscCall(PetscMalloc1(total, &leaves));
  PetscCall(PetscMalloc1(total, &roots));
  for (PetscInt dimension = 0; dimension < in->dimension; dimension++) {
    for (cgsize_t at = 0; at < counts[dimension]; at += 3, next++) {
      const cgsize_t *entity = owners[dimension] + at;
      leaves[next] = firsts[dimension] + entity[0];
      roots[next].rank = entity[1];
      roots[next].index = all_firsts[entity[1] * in->dimension + dimension] + entity[2];
    }
    PetscCall(PetscFree(owners[dimension]));
  }
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFSetGraph(sf, in->points, total, leaves, PETSC_OWN_POINTER, roots, PETSC_OWN_POINTER));
  PetscCall(PetscFree(all_firsts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lays out one place for each corner of each vertex, or of each cell, and makes a vector for them. */
static PetscErrorCode make_coordinates(const Input *in, const Stratum *each, PetscSection section, Vec *coordinates) {
  PetscFunctionBeginUser;
  PetscCall(PetscSectionSetNumFields(section, 1));
  PetscCall(PetscSectionSetFieldComponents(section, 0, in->axes));
  PetscCall(PetscSectionSetChart(section, each->first, each->first + each->count));
  for (PetscInt entity = 0; entity < each->count; entity++) {
    PetscInt values = in->axes * (each->corner_offsets[entity + 1] - each->corner_offsets[entity]);
    PetscCall(PetscSectionSetDof(section, each->first + entity, values));
    PetscCall(PetscSectionSetFieldDof(section, each->first + entity, 0, values));
  }
  PetscCall(PetscSectionSetUp(section));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, in->axes * each->corner_offsets[each->count], coordinates));
  PetscCall(VecSetBlockSize(*coordinates, in->axes));
  PetscCall(PetscObjectSetName((PetscObject)*coordinates, "coordinates"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In a periodic mesh a vertex has several places, so each cell keeps those of its own corners. */
static PetscErrorCode set_cell_coordinates(DM dm, const Input *in, const double places[]) {
  const Stratum *cells = &in->of_dimension[in->dimension];
  cgsize_t count, *offsets, *vertices;
  PetscInt corners[8];
  PetscScalar *values;
  PetscSection section;
  Vec coordinates;
  DM of_vertices, of_cells;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDM(dm, &of_vertices));
  PetscCall(DMClone(of_vertices, &of_cells));
  PetscCall(DMSetCellCoordinateDM(dm, of_cells));
  PetscCall(PetscSectionCreate(PETSC_COMM_WORLD, &section));
  PetscCall(make_coordinates(in, cells, section, &coordinates));
  PetscCall(integers(in->mesh, PARCGNS_CELL_OFFSETS, 0, &count, &offsets));
  PetscCall(integers(in->mesh, PARCGNS_CELL_VERTICES, 0, &count, &vertices));
  PetscCall(VecGetArray(coordinates, &values));
  for (PetscInt cell = 0, next = 0; cell < cells->count; cell++) {
    DMPolytopeType type = type_of(in, in->dimension, cell);
    PetscCall(copy_corners(type, vertices + offsets[cell], corners));
    for (PetscInt corner = 0; corner < DMPolytopeTypeGetNumVertices(type); corner++)
      for (PetscInt axis = 0; axis < in->axes; axis++) values[next++] = places[corners[corner] * in->axes + axis];
  }
  PetscCall(VecRestoreArray(coordinates, &values));
  PetscCall(DMSetCellCoordinateSection(dm, in->axes, section));
  PetscCall(DMSetCellCoordinatesLocal(dm, coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(PetscSectionDestroy(&section));
  PetscCall(DMDestroy(&of_cells));
  PetscCall(PetscFree(offsets));
  PetscCall(PetscFree(vertices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_coordinates(DM dm, const Input *in) {
  cgsize_t count = size_of(in->mesh, PARCGNS_VERTICES) * in->axes, *vertices;
  double *places;
  PetscScalar *values;
  PetscSection section;
  Vec coordinates;

  PetscFunctionBeginUser;
  PetscCall(DMSetCoordinateDim(dm, in->axes));
  PetscCall(PetscMalloc1(count, &places));
  CallCGNS(parcgns_mesh_reals(in->mesh, PARCGNS_COORDINATES, 0, count, &count, places));
  CallCGNS(parcgns_mesh_integers(in->mesh, PARCGNS_PERIODIC_VERTICES, 0, 0, &count, NULL));
  int is_periodic = count > 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &is_periodic, 1, MPI_INT, MPI_LOR, PETSC_COMM_WORLD));
  if (is_periodic) {
    PetscCall(set_cell_coordinates(dm, in, places));
    /* A periodic image now takes the place of its original, so that all ranks agree. */
    CallCGNS(parcgns_mesh_update(in->mesh, CGNS_ENUMV(Vertex), CGNS_ENUMV(RealDouble), in->axes, places));
  }
  PetscCall(DMGetCoordinateSection(dm, &section));
  PetscCall(make_coordinates(in, &in->of_dimension[0], section, &coordinates));
  PetscCall(integers(in->mesh, PARCGNS_ENTITY_MESH_VERTICES, 0, &count, &vertices));
  PetscCall(VecGetArray(coordinates, &values));
  for (cgsize_t vertex = 0; vertex < count; vertex++)
    for (PetscInt axis = 0; axis < in->axes; axis++)
      values[vertex * in->axes + axis] = places[vertices[vertex] * in->axes + axis];
  PetscCall(VecRestoreArray(coordinates, &values));
  PetscCall(DMSetCoordinatesLocal(dm, coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(PetscFree(vertices));
  PetscCall(PetscFree(places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Boundary k gets the value k + 1. */
static PetscErrorCode label_faces(DM dm, const Input *in) {
  const Stratum *cells = &in->of_dimension[in->dimension], *faces = cells - 1;
  cgsize_t count, *sides;
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(dm, "Face Sets"));
  PetscCall(DMGetLabel(dm, "Face Sets", &label));
  for (int boundary = 0; boundary < size_of(in->mesh, PARCGNS_BOUNDARIES); boundary++) {
    PetscCall(integers(in->mesh, PARCGNS_BOUNDARY_FACES, boundary, &count, &sides));
    for (cgsize_t at = 0; at < count; at += 2) {
      cgsize_t face = cells->sides[cells->side_offsets[sides[at]] + sides[at + 1]];
      PetscCall(DMLabelSetValue(label, faces->first + face, boundary + 1));
    }
    PetscCall(PetscFree(sides));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode build(Input *in, DM *dm) {
  DMPolytopeType type;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetDimension(*dm, in->dimension));
  PetscCall(DMPlexDistributeSetDefault(*dm, PETSC_FALSE));
  PetscCall(set_cones(*dm, in));
  PetscCall(label_types(*dm, in));
  /* The first such call makes a table of all types, which belongs to the time of loading. */
  if (in->points > 0) PetscCall(DMPlexGetCellType(*dm, 0, &type));
  PetscCall(set_owners(*dm, in));
  PetscCall(set_coordinates(*dm, in));
  PetscCall(label_faces(*dm, in));
  for (Stratum *each = in->of_dimension; each <= in->of_dimension + in->dimension; each++) {
    PetscCall(PetscFree(each->corner_offsets));
    PetscCall(PetscFree(each->corners));
    PetscCall(PetscFree(each->side_offsets));
    PetscCall(PetscFree(each->sides));
  }
  CallCGNS(parcgns_mesh_free(in->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode print_sizes(DM dm) {
  PetscReal sums[3] = {0}, size;
  PetscInt first, end, value;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetHeightStratum(dm, 0, &first, &end));
  for (PetscInt cell = first; cell < end; cell++) {
    PetscCall(DMPlexComputeCellGeometryFVM(dm, cell, &size, NULL, NULL));
    sums[0] += 1, sums[1] += size;
  }
  PetscCall(DMPlexGetHeightStratum(dm, 1, &first, &end));
  for (PetscInt face = first; face < end; face++) {
    PetscCall(DMGetLabelValue(dm, "Face Sets", face, &value));
    sums[2] += value >= 0;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%.0f cells, volume %g, %.0f labelled faces\n", sums[0], sums[1], sums[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double now(void) {
  MPI_Barrier(PETSC_COMM_WORLD);
  return MPI_Wtime();
}

int main(int argc, char **argv) {
  char path[PETSC_MAX_PATH_LEN];
  PetscBool given, own, check;
  Input in;
  DM dm;
  int file;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mesh", path, sizeof path, &given));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-petsc", &own));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-check", &check));
  PetscCheck(given, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "%s", help);
  double start = now();
  if (own) {
    /* CGNS 4.5.0 reads several coordinates at once only from a file that it may change. */
    PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_cgns_parallel", NULL));
    CallCGNS(cgp_open(path, CG_MODE_MODIFY, &file));
    PetscCall(DMPlexCreateCGNS(PETSC_COMM_WORLD, file, PETSC_TRUE, &dm));
  } else {
    PetscCall(read_input(path, &in));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "input %.3f s\n", now() - start));
    PetscCall(build(&in, &dm));
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "DMPlex %.3f s\n", now() - start));
  if (own) CallCGNS(cgp_close(file));
  if (check) {
    PetscCall(DMPlexCheck(dm));
    PetscCall(print_sizes(dm));
  }
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
