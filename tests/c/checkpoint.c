/* The subject of the fault tests, for any library: checkpoint parallel write|add|read FILE [SEED]
 *
 * `write` makes a file of one step, and `add` gives it another. `read` checks every value, and
 * prints the seed of each step. It exits with 1 after an error, and with 3 if a value is wrong.
 */
#include "support.h"

enum { LARGE = 30000, SMALL = 90 };
static double values[LARGE];

/* As many programs do, a rank that fails does not tell the others. */
#define MUST(call) ((call) == CG_OK ? (void)0 : (fprintf(stderr, "failed: %s\n", cg_get_error()), MPI_Finalize(), exit(1)))

/* Each step has an array with checksums, and one too small for them. */
static int move_step(int file, int step, int seed, int writing) {
  int wrong = 0;
  for (int array = 1; array <= 2; array++) {
    cgsize_t count = array == 1 ? LARGE : SMALL, first = 1 + count * rank / ranks, last = count * (rank + 1) / ranks;
    for (cgsize_t v = first; v <= last; v++) values[v - first] = writing ? seed + 1e-6 * v : -1;
    MUST(cg_goto(file, 1, "Zone_t", 1, "UserDefinedData_t", step, NULL));
    if (writing) MUST(cgp_array_write(array == 1 ? "Large" : "Small", RealDouble, 1, &count, &number));
    MUST(writing ? cgp_array_write_data(array, &first, &last, values) : cgp_array_read_data(array, &first, &last, values));
    for (cgsize_t v = first; v <= last; v++) wrong |= values[v - first] != seed + 1e-6 * v;
  }
  return wrong;
}

int main(int argc, char **argv) {
  int file, steps, wrong = 0;
  begin(argc, argv);
  int mode = !strcmp(argv[2], "read") ? CG_MODE_READ : !strcmp(argv[2], "add") ? CG_MODE_MODIFY : CG_MODE_WRITE;
  MUST(cgp_open(argv[3], mode, &file));
  if (mode == CG_MODE_WRITE) {
    MUST(cg_base_write(file, "Base", 3, 3, &number));
    MUST(cg_zone_write(file, 1, "Zone", SIZES(LARGE, 1, 0), Unstructured, &number));
  }
  MUST(cg_goto(file, 1, "Zone_t", 1, NULL));
  MUST(cg_nuser_data(&steps));
  if (mode != CG_MODE_READ) {
    MUST(cg_user_data_write(argv[4]));
    move_step(file, steps + 1, atoi(argv[4]), 1);
  }
  for (int step = 1; mode == CG_MODE_READ && step <= steps; step++) {
    MUST(cg_goto(file, 1, "Zone_t", 1, NULL));
    MUST(cg_user_data_read(step, name));
    wrong |= move_step(file, step, atoi(name), 0);
    if (rank == 0) printf("%s ", name);
  }
  MUST(cgp_close(file));
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  MPI_Finalize();
  return wrong || (mode == CG_MODE_READ && !steps) ? 3 : 0;
}
