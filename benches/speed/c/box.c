/* Writes a field of 512 x 512 x 512 doubles to FILE, as ../fortran/box.f90 does: box FILE
 *
 * Prints "write SECONDS", the slowest rank's time.
 */
#include <mpi.h>
#include <pcgnslib.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 512 };

static void check(int status) {
  if (status != CG_OK) cgp_error_exit();
}

int main(int argc, char **argv) {
  int rank, ranks, file, id;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  cgsize_t sizes[9] = {N, N, N, N - 1, N - 1, N - 1, 0, 0, 0};
  cgsize_t low[3] = {1, 1, N * rank / ranks + 1}, high[3] = {N, N, N * (rank + 1) / ranks};
  size_t count = (size_t)N * N * (high[2] - low[2] + 1);
  double *density = malloc(count * sizeof *density);
  for (size_t n = 0; n < count; n++) density[n] = 1.2;

  check(cgp_mpi_comm(MPI_COMM_WORLD));
  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  check(cgp_open(argv[1], CG_MODE_WRITE, &file));
  check(cg_base_write(file, "Base", 3, 3, &id));
  check(cg_zone_write(file, 1, "Box", sizes, CGNS_ENUMV(Structured), &id));
  check(cg_sol_write(file, 1, 1, "Flow", CGNS_ENUMV(Vertex), &id));
  check(cgp_field_write(file, 1, 1, 1, CGNS_ENUMV(RealDouble), "Density", &id));
  check(cgp_field_write_data(file, 1, 1, 1, 1, low, high, density));
  check(cgp_close(file));
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) printf("write %.4f\n", seconds);
  free(density);
  return MPI_Finalize();
}
