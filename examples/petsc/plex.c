static const char help[] =
    "Builds a labelled DMPlex from a distributed mesh of parcgns, and times each part.\n"
    "  plex -mesh wing.cgns            a zone of linear simplices, or of linear boxes\n"
    "  plex -mesh wing.cgns -check     also checks the DMPlex, and prints its sizes\n"
    "  plex -mesh wing.cgns -petsc     PETSc's own parallel load, for comparison\n";

#include <parcgns.h>
#include <pcgnslib.h>
#include <petscdmplex.h>

#define CallCGNS(call) PetscCheck((call) == CG_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", cg_get_error())

/* The arguments of DMPlexCreateFromCellListParallelPetsc, and the boundaries' faces. */
typedef struct {
  int mesh;
  PetscInt dimension, axes, cells, vertices, all_vertices, corners, *cell_list;
  PetscReal *coordinates;
} Input;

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
  cgsize_t count, *vertices, *offsets;

  PetscFunctionBeginUser;
  CallCGNS(cgp_open(path, CG_MODE_READ, &file));
  CallCGNS(parcgns_mesh_load(file, 1, 1, PARCGNS_PARTITION_HILBERT, 0, &in->mesh));
  CallCGNS(cgp_close(file));
  in->dimension = size_of(in->mesh, PARCGNS_CELL_DIMENSION);
  in->axes = size_of(in->mesh, PARCGNS_PHYSICAL_DIMENSION);
  in->cells = size_of(in->mesh, PARCGNS_CELLS);
  in->vertices = size_of(in->mesh, PARCGNS_OWNED_VERTICES);
  in->all_vertices = size_of(in->mesh, PARCGNS_TOTAL_VERTICES);
  /* The owned vertices come first, so their coordinates are the start of this array. */
  count = size_of(in->mesh, PARCGNS_VERTICES) * in->axes;
  PetscCall(PetscMalloc1(count, &in->coordinates));
  CallCGNS(parcgns_mesh_reals(in->mesh, PARCGNS_COORDINATES, 0, count, &count, in->coordinates));

  PetscCall(integers(in->mesh, PARCGNS_CELL_OFFSETS, 0, &count, &offsets));
  in->corners = in->cells ? offsets[1] : 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &in->corners, 1, MPIU_INT, MPI_MAX, PETSC_COMM_WORLD));
  PetscCall(integers(in->mesh, PARCGNS_CELL_VERTICES_BY_RANK, 0, &count, &vertices));
  PetscBool simplex = in->corners == in->dimension + 1;
  PetscCheck(count == in->cells * in->corners && (simplex || in->corners == 1 << in->dimension),
             PETSC_COMM_SELF, PETSC_ERR_SUP, "the cells must be all linear simplices, or all linear boxes");
  PetscCall(PetscMalloc1(count, &in->cell_list));
  for (cgsize_t at = 0; at < count; at++) in->cell_list[at] = vertices[at];
  /* PETSc turns a volume's first face the other way. */
  for (PetscInt cell = 0; cell < in->cells; cell++)
    PetscCall(DMPlexInvertCell(DMPolytopeTypeSimpleShape(in->dimension, simplex), in->cell_list + cell * in->corners));
  PetscCall(PetscFree(vertices));
  PetscCall(PetscFree(offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Boundary k gets the value k + 1. The cells keep their numbers, and `adjacent` lists the vertices. */
static PetscErrorCode label_faces(DM dm, const Input *in, const PetscInt adjacent[]) {
  cgsize_t count, *offsets, *faces, *by_rank, *sides;
  PetscInt first, end;
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(dm, "Face Sets"));
  PetscCall(DMGetLabel(dm, "Face Sets", &label));
  PetscCall(DMPlexGetDepthStratum(dm, 0, &first, &end));
  PetscCall(integers(in->mesh, PARCGNS_CELL_FACE_OFFSETS, 0, &count, &offsets));
  PetscCall(integers(in->mesh, PARCGNS_CELL_FACES, 0, &count, &faces));
  PetscCall(integers(in->mesh, PARCGNS_VERTEX_NUMBERS_BY_RANK, 0, &count, &by_rank));
  for (int boundary = 0; boundary < size_of(in->mesh, PARCGNS_BOUNDARIES); boundary++) {
    PetscCall(integers(in->mesh, PARCGNS_BOUNDARY_FACES, boundary, &count, &sides));
    for (cgsize_t side = 0; side < count; side += 2) {
      const cgsize_t *face = faces + offsets[sides[side]];
      const PetscInt *joined;
      PetscInt corners[4], found;

      for (cgsize_t before = 0; before < sides[side + 1]; before++) face += 1 + face[0];
      for (cgsize_t corner = 0; corner < face[0]; corner++) {
        PetscCall(PetscFindInt(by_rank[face[1 + corner]], end - first, adjacent, &found));
        corners[corner] = first + found;
      }
      PetscCall(DMPlexGetFullJoin(dm, face[0], corners, &found, &joined));
      PetscCheck(found == 1, PETSC_COMM_SELF, PETSC_ERR_PLIB, "a boundary face is not in the DMPlex");
      PetscCall(DMLabelSetValue(label, joined[0], boundary + 1));
      PetscCall(DMPlexRestoreJoin(dm, face[0], corners, &found, &joined));
    }
    PetscCall(PetscFree(sides));
  }
  PetscCall(PetscFree(offsets));
  PetscCall(PetscFree(faces));
  PetscCall(PetscFree(by_rank));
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
  PetscInt *adjacent;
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
    PetscCall(DMPlexCreateFromCellListParallelPetsc(PETSC_COMM_WORLD, in.dimension, in.cells, in.vertices,
        in.all_vertices, in.corners, PETSC_TRUE, in.cell_list, in.axes, in.coordinates, NULL, &adjacent, &dm));
    PetscCall(label_faces(dm, &in, adjacent));
    PetscCall(PetscFree(adjacent));
    PetscCall(PetscFree(in.cell_list));
    PetscCall(PetscFree(in.coordinates));
    CallCGNS(parcgns_mesh_free(in.mesh));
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
