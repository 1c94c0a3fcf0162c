/* The fixed costs of calls, through the standard CGNS C API. It builds against any library that has it.
 *
 *   calls small-files FILE N   creates N files beside FILE, each with one zone of 64 cells and one field
 *   calls one-field   FILE N   writes a field of N values, with profiling on for that one call
 *
 * Prints "MODE SECONDS", the slowest rank's time.
 */
#include <mpi.h>
#include <pcgnslib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks;

static void check(int status) {
  if (status == CG_OK) return;
  fprintf(stderr, "rank %d failed: %s\n", rank, cg_get_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void write_file(const char *path, cgsize_t vertices, int profiled) {
  cgsize_t size[3] = {vertices, vertices - 1, 0};
  cgsize_t first = vertices * rank / ranks + 1, last = vertices * (rank + 1) / ranks;
  double *values = calloc(last - first + 1, sizeof *values);
  int file, id;
  check(cgp_open(path, CG_MODE_WRITE, &file));
  check(cg_base_write(file, "Base", 1, 1, &id));
  check(cg_zone_write(file, 1, "Zone", size, CGNS_ENUMV(Structured), &id));
  check(cg_sol_write(file, 1, 1, "Flow", CGNS_ENUMV(Vertex), &id));
  check(cgp_field_write(file, 1, 1, 1, CGNS_ENUMV(RealDouble), "Density", &id));
  if (profiled) MPI_Pcontrol(1);
  check(cgp_field_write_data(file, 1, 1, 1, 1, &first, &last, values));
  if (profiled) MPI_Pcontrol(0);
  check(cgp_close(file));
  free(values);
}

static void write_small_files(const char *stem, int count) {
  char path[4096];
  for (int number = 0; number < count; number++) {
    snprintf(path, sizeof path, "%s-%d.cgns", stem, number);
    write_file(path, 65, 0);
  }
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fputs("usage: calls small-files|one-field FILE N\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  check(cgp_mpi_comm(MPI_COMM_WORLD));
  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  if (!strcmp(argv[1], "small-files")) write_small_files(argv[2], atoi(argv[3]));
  else write_file(argv[2], atoll(argv[3]), 1);
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) printf("%s %.4f\n", argv[1], seconds);
  return MPI_Finalize();
}
