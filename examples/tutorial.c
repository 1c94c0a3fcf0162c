#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <mpi.h>
#include <pcgnslib.h>

#define FILE_NAME "channel.cgns"
#define NI 65 /* vertices along the channel */
#define NJ 17 /* vertices across it */
#define SPACING (1.0 / 16.0)
#define TIME_STEP (SPACING / 2.0)

/* Prints the library's message and ends the job if a call fails. */
#define CHECK(call) do { if ((call) != CG_OK) cgp_error_exit(); } while (0)

/* The rows of vertices that this rank computes. The first row of the grid is 0. */
static int first_row, rows;

/* Takes one time step. `dye` holds this rank's rows, one after the other. */
static void advance(double *dye) {
  for (int j = 0; j < rows; j++) {
    double *row = dye + j * NI;
    double y = (first_row + j) * SPACING;
    double courant = 4.0 * y * (1.0 - y) * TIME_STEP / SPACING;
    row[0] = 1.0;
    for (int i = NI - 1; i > 0; i--) row[i] -= courant * (row[i] - row[i - 1]);
  }
}

static void checkpoint(const double *dye, int iteration) {
  static double x[NI * NJ], y[NI * NJ];
  for (int vertex = 0; vertex < rows * NI; vertex++) {
    x[vertex] = (vertex % NI) * SPACING;
    y[vertex] = (first_row + vertex / NI) * SPACING;
  }
  cgsize_t size[6] = {NI, NJ, NI - 1, NJ - 1, 0, 0}; /* vertices, cells, boundary vertices */
  cgsize_t low[2] = {1, first_row + 1}, high[2] = {NI, first_row + rows};
  int file, base, zone, coordinate, solution, field;

  CHECK(cgp_open(FILE_NAME, CG_MODE_WRITE, &file));
  CHECK(cg_base_write(file, "Base", 2, 2, &base));
  CHECK(cg_zone_write(file, base, "Channel", size, Structured, &zone));
  CHECK(cgp_coord_write(file, base, zone, RealDouble, "CoordinateX", &coordinate));
  CHECK(cgp_coord_write_data(file, base, zone, coordinate, low, high, x));
  CHECK(cgp_coord_write(file, base, zone, RealDouble, "CoordinateY", &coordinate));
  CHECK(cgp_coord_write_data(file, base, zone, coordinate, low, high, y));
  CHECK(cg_sol_write(file, base, zone, "Flow", Vertex, &solution));
  CHECK(cgp_field_write(file, base, zone, solution, RealDouble, "Dye", &field));
  CHECK(cgp_field_write_data(file, base, zone, solution, field, low, high, dye));

  cgsize_t one = 1;
  double time = iteration * TIME_STEP;
  CHECK(cg_biter_write(file, base, "Steps", 1));
  CHECK(cg_gopath(file, "/Base/Steps"));
  CHECK(cg_array_write("IterationValues", Integer, 1, &one, &iteration));
  CHECK(cg_array_write("TimeValues", RealDouble, 1, &one, &time));
  CHECK(cgp_close(file));
}

/* Reads this rank's rows of the checkpoint, and returns its iteration. */
static int restart(double *dye) {
  cgsize_t low[2] = {1, first_row + 1}, high[2] = {NI, first_row + rows};
  int file, iteration;

  CHECK(cgp_open(FILE_NAME, CG_MODE_READ, &file));
  CHECK(cgp_field_read_data(file, 1, 1, 1, 1, low, high, dye));
  CHECK(cg_gopath(file, "/Base/Steps"));
  CHECK(cg_array_read_as(1, Integer, &iteration));
  CHECK(cgp_close(file));
  return iteration;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: channel LAST_ITERATION\n");
    return 2;
  }
  int last = atoi(argv[1]);
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK(cgp_mpi_comm(MPI_COMM_WORLD));

  first_row = NJ * rank / ranks;
  rows = NJ * (rank + 1) / ranks - first_row;
  static double dye[NI * NJ];
  int done = access(FILE_NAME, F_OK) == 0 ? restart(dye) : 0;
  if (rank == 0) printf("starting after iteration %d on %d ranks\n", done, ranks);

  for (int iteration = done + 1; iteration <= last; iteration++) {
    advance(dye);
    if (iteration % 20 == 0 || iteration == last) {
      checkpoint(dye, iteration);
      if (rank == 0) printf("saved iteration %d\n", iteration);
    }
  }
  MPI_Finalize();
  return 0;
}
