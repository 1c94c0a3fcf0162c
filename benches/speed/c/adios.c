/* The checkpoint loop of series.c, through ADIOS2's BP5 with AsyncWrite: adios FILE N STEPS PAUSE
 *
 * The engine stays open, and each checkpoint is a step of it, since closing would wait for the writes.
 * It prints "adios MEDIAN": the seconds for which a step blocks its slowest rank, leaving out step 0.
 */
#include <adios2_c.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIELDS = 5 };

static void check(int has_failed) {
  if (has_failed) MPI_Abort(MPI_COMM_WORLD, 1);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  int provided, rank, ranks;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  check(argc != 5);
  size_t total = atoll(argv[2]), start = total * rank / ranks, count = total * (rank + 1) / ranks - start;
  int steps = atoi(argv[3]);
  double *values = malloc(FIELDS * count * sizeof *values), *seconds = malloc(steps * sizeof *seconds);

  adios2_adios *adios = adios2_init_mpi(MPI_COMM_WORLD);
  adios2_io *io = adios2_declare_io(adios, "series");
  check(adios2_set_engine(io, "BP5") || adios2_set_parameter(io, "AsyncWrite", "true"));
  adios2_variable *fields[FIELDS];
  for (int field = 0; field < FIELDS; field++) {
    char name[] = {'A' + field, 0};
    fields[field] = adios2_define_variable(io, name, adios2_type_double, 1, &total, &start, &count, adios2_constant_dims_true);
  }
  adios2_engine *engine = adios2_open(io, argv[1], adios2_mode_write);
  for (int step = 0; step < steps; step++) {
    adios2_step_status status;
    for (size_t at = 0; at < FIELDS * count; at++) values[at] = step + 1 / (at + 1.0);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    check(adios2_begin_step(engine, adios2_step_mode_append, -1, &status));
    for (int field = 0; field < FIELDS; field++) check(adios2_put(engine, fields[field], values + field * count, adios2_mode_sync));
    check(adios2_end_step(engine));
    seconds[step] = MPI_Wtime() - began;
    MPI_Allreduce(MPI_IN_PLACE, &seconds[step], 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    memset(values, 0, FIELDS * count * sizeof *values);
    usleep(atof(argv[4]) * 1e6);
  }
  check(adios2_close(engine) || adios2_finalize(adios));
  qsort(seconds + 1, steps - 1, sizeof *seconds, ascending);
  if (rank == 0) printf("adios %.4f\n", seconds[1 + (steps - 1) / 2]);
  return MPI_Finalize();
}
