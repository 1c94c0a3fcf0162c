static const char help[] =
    "Loads a CGNS mesh with its boundary labels in parallel, and writes or restarts a solution.\n"
    "  restart -box mesh.cgns                     writes a box with six labelled sides\n"
    "  restart -mesh mesh.cgns -write flow.cgns   writes a solution on that mesh\n"
    "  restart -restart flow.cgns                 reads it, on any rank count, and compares\n"
    "  restart -read any.cgns -components 5       prints the norm of a file's last solution\n";

#include <petscdmplex.h>

/* Any function of position does: a restart must give each point its own values back. */
static PetscErrorCode flow(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt components,
                           PetscScalar *values, void *context) {
  for (PetscInt c = 0; c < components; c++) values[c] = c + x[0] + 8 * x[1] + 64 * x[dim - 1];
  return PETSC_SUCCESS;
}

static PetscErrorCode add_field(DM dm, PetscInt components, PetscInt degree) {
  PetscFE element;
  PetscInt dim;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, components, PETSC_FALSE, degree,
                                  PETSC_DETERMINE, &element));
  PetscCall(PetscObjectSetName((PetscObject)element, "Flow"));
  PetscCall(DMAddField(dm, NULL, (PetscObject)element));
  PetscCall(DMCreateDS(dm));
  PetscCall(PetscFEDestroy(&element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A face that several ranks share counts on its owner. */
static PetscErrorCode print_labelled_faces(DM dm) {
  DMLabel label;
  IS numbering;
  const PetscInt *numbers;
  PetscInt first, end, faces = 0, value, labels;
  const char *name;

  PetscFunctionBeginUser;
  PetscCall(DMGetNumLabels(dm, &labels));
  PetscCall(DMPlexCreatePointNumbering(dm, &numbering));
  PetscCall(ISGetIndices(numbering, &numbers));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &first, &end));
  /* PETSc names a label after its condition, unless that is the like of FaceSet3. */
  for (PetscInt number = 0; number < labels; number++) {
    PetscCall(DMGetLabelName(dm, number, &name));
    if (!strcmp(name, "depth") || !strcmp(name, "celltype")) continue;
    PetscCall(DMGetLabelByNum(dm, number, &label));
    for (PetscInt face = first; face < end; face++) {
      PetscCall(DMLabelGetValue(label, face, &value));
      faces += value >= 0 && numbers[face] >= 0;
    }
  }
  PetscCall(ISRestoreIndices(numbering, &numbers));
  PetscCall(ISDestroy(&numbering));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &faces, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " labelled faces\n", faces));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The file's elements give the solution its degree. */
static PetscErrorCode load(const char path[], PetscInt components, DM *dm) {
  PetscFE stored;
  PetscDualSpace space;
  PetscInt degree;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateFromFile(PETSC_COMM_WORLD, path, "Mesh", PETSC_TRUE, dm));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetField(*dm, 0, NULL, (PetscObject *)&stored));
  PetscCall(PetscFEGetDualSpace(stored, &space));
  PetscCall(PetscDualSpaceGetOrder(space, &degree));
  PetscCall(DMClearFields(*dm));
  PetscCall(DMSetLocalSection(*dm, NULL));
  PetscCall(add_field(*dm, components, degree));
  PetscCall(print_labelled_faces(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode compute(DM dm, Vec *solution) {
  PetscSimplePointFn *functions[] = {flow};

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, solution));
  PetscCall(DMProjectFunction(dm, 0, functions, NULL, INSERT_VALUES, *solution));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode write_steps(DM dm, const char path[], PetscInt steps) {
  PetscViewer viewer;
  Vec solution;

  PetscFunctionBeginUser;
  PetscCall(compute(dm, &solution));
  PetscCall(PetscViewerCGNSOpen(PETSC_COMM_WORLD, path, FILE_MODE_WRITE, &viewer));
  for (PetscInt step = 0; step < steps; step++) {
    PetscCall(DMSetOutputSequenceNumber(dm, step, 0.5 * step));
    PetscCall(VecView(solution, viewer));
  }
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(VecDestroy(&solution));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode read_last_step(DM dm, const char path[], PetscBool compare) {
  PetscViewer viewer;
  Vec stored, expected;
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, &stored));
  PetscCall(PetscViewerCGNSOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &viewer));
  PetscCall(VecLoad(stored, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(VecNorm(stored, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "norm %.9e\n", (double)norm));
  if (compare) {
    PetscCall(compute(dm, &expected));
    PetscCall(VecAXPY(expected, -1, stored));
    PetscCall(VecNorm(expected, NORM_INFINITY, &norm));
    /* The projection itself rounds differently from cell to cell. */
    PetscCheck(norm < 1e-12, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "values differ by %g", (double)norm);
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "every value is as it was written\n"));
    PetscCall(VecDestroy(&expected));
  }
  PetscCall(VecDestroy(&stored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool given(const char option[], char path[PETSC_MAX_PATH_LEN]) {
  PetscBool found;
  PetscCallAbort(PETSC_COMM_WORLD,
                 PetscOptionsGetString(NULL, NULL, option, path, PETSC_MAX_PATH_LEN, &found));
  return found;
}

int main(int argc, char **argv) {
  char path[PETSC_MAX_PATH_LEN], mesh[PETSC_MAX_PATH_LEN];
  PetscInt components = 2, steps = 2, cells = 4;
  DM dm = NULL;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-components", &components, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &steps, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cells", &cells, NULL));
  if (given("-box", path)) {
    PetscCall(DMPlexCreateBoxMesh(PETSC_COMM_WORLD, 3, PETSC_FALSE, (PetscInt[]){cells, cells, cells},
                                  NULL, NULL, NULL, PETSC_TRUE, 0, PETSC_TRUE, &dm));
    PetscCall(PetscObjectSetName((PetscObject)dm, "Mesh"));
    PetscCall(DMSetFromOptions(dm));
    PetscCall(add_field(dm, components, 1));
    PetscCall(write_steps(dm, path, steps));
  } else {
    PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_cgns_parallel", NULL));
    PetscBool restart = given("-restart", path);
    if (restart || given("-read", path)) {
      PetscCall(load(path, components, &dm));
      PetscCall(read_last_step(dm, path, restart));
    } else {
      PetscCheck(given("-mesh", mesh) && given("-write", path), PETSC_COMM_WORLD,
                 PETSC_ERR_USER_INPUT, "%s", help);
      PetscCall(load(mesh, components, &dm));
      PetscCall(write_steps(dm, path, steps));
    }
  }
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
