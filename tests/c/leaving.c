/* The last rank leaves early, a scenario a run. One scenario counts reductions instead. */
#include "support.h"

enum { COUNT = 9000, STEPS = 100 };
static double values[COUNT];

/* On two ranks, a reduction is one call of either function. */
static int reductions;

int MPI_Allreduce(const void *own, void *all, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  reductions++;
  return PMPI_Allreduce(own, all, count, type, op, comm);
}

int MPI_Sendrecv(const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag, void *in,
                 int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status *status) {
  reductions++;
  return PMPI_Sendrecv(out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status);
}

static void count_reductions(void) {
  cgsize_t first, last;
  int file = new_zone("a.cgns", COUNT, 1);
  OK(parcgns_even_share(COUNT, rank, ranks, &first, &last));
  OK(cg_sol_write(file, 1, 1, "Flow", Vertex, &number));
  OK(cgp_field_write(file, 1, 1, 1, RealDouble, "A", &number));
  OK(cgp_field_write(file, 1, 1, 1, RealDouble, "B", &number));
  reductions = 0;
  OK(cgp_field_write_data(file, 1, 1, 1, 1, &first, &last, values));
  CHECK(0 < reductions && reductions <= 3);

  /* Different functions still meet, before anything is written. */
  values[0] = 7;
  REFUSED(rank ? cgp_field_read_data(file, 1, 1, 1, 1, &first, &last, values + 1)
               : cgp_field_write_data(file, 1, 1, 1, 1, &first, &last, values),
          "tried to call cgp_field_read_data");
  OK(cgp_field_read_data(file, 1, 1, 1, 1, &first, &last, values)), CHECK(values[0] == 0);
  OK(parcgns_abandon(file));
}

static void check_times(int file, double expected) {
  OK(cg_goto(file, 1, "BaseIterativeData_t", 1, NULL));
  OK(cg_array_read(1, values)), CHECK(values[STEPS - 1] == expected);
}

/* A table that came with the tree is overwritten in each way that C has. */
static void overwrite_table(void) {
  int file = new_zone("a.cgns", 1, 1);
  OK(cg_biter_write(file, 1, "Steps", STEPS));
  OK(cg_goto(file, 1, "BaseIterativeData_t", 1, NULL));
  OK(cg_array_write("TimeValues", RealDouble, 1, SIZES(STEPS), values));
  close_file(file);
  for (int way = 1; way <= 3; way++) {
    file = open_file("a.cgns", CG_MODE_MODIFY);
    check_times(file, way - 1);
    values[STEPS - 1] = way;
    if (way == 3) OK(cgp_pio_mode(CGP_INDEPENDENT));
    if (way == 1) OK(cg_array_write("TimeValues", RealDouble, 1, SIZES(STEPS), values));
    else if (way == 2 || rank == 0) OK(cgp_array_write_data(1, SIZES(1), SIZES(STEPS), rank ? NULL : values));
    MPI_Barrier(MPI_COMM_WORLD);
    check_times(file, way);
    close_file(file);
  }
}

static void leave(const char *scenario) {
  int leaves = rank == ranks - 1, file = new_zone("world.cgns", 1, 1);
  if (!strcmp(scenario, "no-file")) close_file(file);
  if (!strcmp(scenario, "two-communicators")) {
    /* The others wait on the second file, while the first is open too. */
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    OK(cgp_mpi_comm(copy));
    file = new_zone("copy.cgns", 1, 1);
  }
  if (leaves) {
    CHECK(cg_open("missing.cgns", CG_MODE_READ, &number) != CG_OK);
    return;
  }
  for (int times = 0; times < 2; times++) {
    REFUSED(strcmp(scenario, "no-file") ? cg_sol_write(file, 1, 1, "Flow", Vertex, &number)
                                        : cgp_open("world.cgns", CG_MODE_READ, &number),
            "rank 2 has left: it tried to finalise MPI, and its last error was: missing.cgns");
    CHECK(parcgns_error_rank() == 2);
  }
}

int main(int argc, char **argv) {
  begin(argc, argv);
  if (!strcmp(argv[2], "reductions")) count_reductions();
  else if (!strcmp(argv[2], "table")) overwrite_table();
  else leave(argv[2]);
  return end();
}
