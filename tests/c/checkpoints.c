/* Appending, background commits and series: checkpoints serial|parallel SCENARIO [FILE...]
 *
 * The file is a.cgns, unless FILE says otherwise. All values of the solution FlowN are N.
 */
#include <signal.h>
#include <unistd.h>

#include "support.h"

enum { LEN = 20000 };
static double values[LEN];
static const char *path = "a.cgns";
static cgsize_t first, last;

/* Every rank gets the same error, and ends as a solver would. */
#define MUST(call) ((call) == CG_OK ? (void)0 : (fprintf(stderr, "failed: %s\n", cg_get_error()), end(), exit(1)))

static int must_open(int mode) {
  int file;
  MUST(parallel ? cgp_open(path, mode, &file) : cg_open(path, mode, &file));
  return file;
}

static void must_close(int file) { MUST(parallel ? cgp_close(file) : cg_close(file)); }

static int with_zone(int file) {
  MUST(cg_base_write(file, "Base", 1, 1, &number));
  MUST(cg_zone_write(file, 1, "Zone", SIZES(LEN, LEN - 1, 0), Structured, &number));
  MUST(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", values, &number));
  return file;
}

static void add_field(int file, int solution, const char *field, int value) {
  for (int at = 0; at < LEN; at++) values[at] = value;
  if (parallel) {
    MUST(cgp_field_write(file, 1, 1, solution, RealDouble, field, &number));
    MUST(cgp_field_write_data(file, 1, 1, solution, number, &first, &last, values));
  } else {
    MUST(cg_field_write(file, 1, 1, solution, RealDouble, field, values, &number));
  }
  memset(values, 0, sizeof values);
}

static int add_flow(int file, int flow) {
  int solution;
  sprintf(name, "Flow%d", flow);
  MUST(cg_sol_write(file, 1, 1, name, Vertex, &solution));
  add_field(file, solution, "Density", flow);
  return solution;
}

/* Writes the solutions' numbers to `other`, as in "[1, 2]", and checks their values. */
static void list_flows(int file) {
  int count;
  GridLocation_t location;
  OK(cg_nsols(file, 1, 1, &count));
  strcpy(other, "[");
  for (int solution = 1; solution <= count; solution++) {
    OK(cg_sol_info(file, 1, 1, solution, name, &location));
    OK(cg_field_read(file, 1, 1, solution, "Density", RealDouble, SIZES(1), SIZES(LEN), values));
    for (int at = 0; at < LEN; at++) CHECK(values[at] == atoi(name + 4));
    sprintf(other + strlen(other), solution > 1 ? ", %s" : "%s", name + 4);
  }
  strcat(other, "]");
}

static inline void expect_flows(const char *expected) {
  int file = open_file(path, CG_MODE_READ);
  list_flows(file);
  IS(other, expected);
  close_file(file);
}

static int add_next_flow(void) {
  int file = must_open(CG_MODE_MODIFY), count;
  MUST(cg_nsols(file, 1, 1, &count));
  add_flow(file, count + 1);
  return file;
}

static void replace(void) {
  int file = with_zone(must_open(CG_MODE_WRITE));
  add_flow(file, 2);
  must_close(file);
}

static void append_and_compact(void) {
  int file = add_next_flow();
  for (int round = 0; round < 8; round++) add_field(file, 2, "Density", 2);
  must_close(file);
}

static void killed_in_step_4(void) {
  int file = with_zone(must_open(CG_MODE_WRITE));
  for (int flow = 1; flow <= 4; flow++) {
    int solution = add_flow(file, flow);
    if (flow == 4) raise(SIGKILL);
    add_field(file, solution, "Pressure", flow);
  }
}

static void barrier(void) {
  if (parallel) MPI_Barrier(MPI_COMM_WORLD);
}

#ifdef PARCGNS
/* Lets the writes go on that faults.c holds back. */
static void open_gate(void) {
  barrier();
  fclose(fopen("open", "w"));
}

static void shown_by_a_tool(const char *condition) {
  sprintf(other, "env -i LD_LIBRARY_PATH=\"$LD_LIBRARY_PATH\" %s tree %s | grep -q Flow2; test $? %s 0", getenv("TOOL"), path, condition);
  number = system(other);
}

/* No write can end before the gate opens, so getting there proves that nothing has waited. */
static void close_returns_at_once(void) {
  int is_done;
  must_close(add_next_flow());
  OK(parcgns_poll(&is_done)), CHECK(!is_done);
  shown_by_a_tool("!="), CHECK(number == 0);
  open_gate();
  do OK(parcgns_poll(&is_done));
  while (!is_done);
  shown_by_a_tool("="), CHECK(number == 0);
  replace();
  expect_flows("[2]");
}

static void finishes_by_itself(void) {
  must_close(add_next_flow());
  do shown_by_a_tool("=");
  while (number != 0);
}

/* Each rank in turn opens by itself what all have just closed, while the others do not call the library. */
static void one_rank_reopens(void) {
  int file, count;
  for (int turn = 0; turn < ranks; turn++) {
    must_close(add_next_flow());
    if (rank == turn) {
      OK(cg_open(path, CG_MODE_MODIFY, &file));
      OK(cg_nsols(file, 1, 1, &count));
      parallel = 0, add_flow(file, count + 1), parallel = 1;
      OK(cg_close(file));
      OK(cg_is_cgns(path, &number));
    }
    barrier();
  }
  expect_flows("[1, 2, 3, 4, 5]");
}

/* A rank's write fails after the file was closed. */
static void failure_reaches_all_ranks(void) {
  int file;
  must_close(add_next_flow());
  REFUSED(cgp_open(path, CG_MODE_READ, &file), "No space left on device");
  SAYS("rank 1 on"), SAYS("a.cgns"), CHECK(parcgns_error_kind() == PARCGNS_ERROR_IO);
  expect_flows("[1]");
  OK(parcgns_wait());
}

/* The ranks die when all bytes are on the disk, before any call could publish them. */
static void killed_before_publishing(int replaces) {
  replaces ? replace() : must_close(add_next_flow());
  usleep(700000);
  barrier();
  raise(SIGKILL);
}

/* Each commit has a communicator of its own, and the last file links to one that is still on its way. */
static void in_order(void) {
  for (int round = 0; round < 5; round++) {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    OK(cgp_mpi_comm(copy));
    replace();
    MPI_Comm_free(&copy);
  }
  OK(cgp_mpi_comm(MPI_COMM_WORLD));
  int file = open_file("links.cgns", CG_MODE_WRITE);
  OK(cg_base_write(file, "Base", 1, 1, &number));
  OK(cg_goto(file, 1, NULL));
  OK(cg_link_write("Zone", "a.cgns", "/Base/Zone"));
  close_file(file);
  OK(parcgns_wait());
  file = must_open(CG_MODE_MODIFY);
  add_flow(file, 3);
  must_close(file);
  path = "links.cgns";
  expect_flows("[2, 3]");
}

/* The ranks take turns with a file that each opens by itself. */
static void serial_turns(void) {
  parallel = 0;
  for (int turn = 0; turn < ranks; turn++) {
    if (rank == turn) {
      int file = turn ? must_open(CG_MODE_MODIFY) : with_zone(must_open(CG_MODE_WRITE));
      add_flow(file, 5 + turn);
      must_close(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  parallel = 1;
}

static void unfinished_steps(void) {
  int series, file;
  OK(parcgns_series_open("run.cgns", 1, &series));
  for (int step = 5; step <= 6; step++) {
    OK(parcgns_series_add_step(series, step, 10 * step, &file));
    OK(cg_sol_write(file, 1, 1, "Flow5", Vertex, &number));
    OK(cgp_field_write(file, 1, 1, 1, RealDouble, "Density", &number));
    if (step == 5) REFUSED(cgp_close(file), "is incomplete");
  }
}

static void publish(void) {
  int file = add_next_flow();
  OK(parcgns_publish(file));
  add_flow(file, 3);
  expect_flows("[1, 2]");
  OK(parcgns_abandon(file));
  expect_flows("[1, 2]");
  OK(parcgns_recover(path, &number)), CHECK(number == PARCGNS_RECOVERY_UNCHANGED);
}

static void series(void) {
  int series, file, steps;
  double time;
  cgsize_t iteration;
  const char *names[] = {"RSDMassRMS"};
  OK(parcgns_series_open("run.cgns", 2, &series));
  OK(parcgns_series_restart(series, &file, &time, &iteration)), CHECK(file == 0 && iteration == 0);
  REFUSED(parcgns_series_add_step(series, 0, 1, &file), "has no mesh yet");
  OK(parcgns_series_write_mesh(series, &file));
  REFUSED(parcgns_series_write_mesh(series, &number), "close that first");
  close_file(with_zone(file));
  for (int step = 1; step <= 4; step++) {
    OK(parcgns_series_add_convergence(series, "Base", 1, names, (double[]){1.0 / step}));
    OK(parcgns_series_add_probe_sample(series, "Base", "Wake", (double[]){1, 2, 3}, 1, names, (double[]){step}));
    OK(parcgns_series_add_step(series, 0.5 * step, 10 * step, &file));
    add_flow(file, step);
    OK(step < 4 ? cgp_close(file) : parcgns_abandon(file));
  }
  OK(parcgns_series_close(series));
  REFUSED(parcgns_series_close(series), "no series number");

  OK(parcgns_series_open("run.cgns", 0, &series));
  OK(parcgns_series_restart(series, &file, &time, &iteration)), CHECK(time == 1.5 && iteration == 30);
  list_flows(file), IS(other, "[3]");
  close_file(file);
  REFUSED(parcgns_series_restart_from(series, 10, &file, &time), "its 2 steps are at the iterations 20 to 30");
  OK(parcgns_series_restart_from(series, 20, &file, &time));
  list_flows(file), IS(other, "[2]");
  close_file(file);
  REFUSED(parcgns_series_link_mesh(series, "missing.cgns"), "missing.cgns");
  OK(parcgns_series_close(series));

  file = open_file("run.cgns", CG_MODE_READ);
  OK(cg_biter_read(file, 1, name, &steps)), CHECK(steps == 2);
  OK(cg_goto(file, 1, NULL));
  OK(cg_convergence_read(&steps, &text)), CHECK(steps == 3), OK(cg_free(text));
  close_file(file);
}

static int run_own(const char *scenario) {
  if (!strcmp(scenario, "close-returns-at-once")) close_returns_at_once();
  else if (!strcmp(scenario, "finishes-by-itself")) finishes_by_itself();
  else if (!strcmp(scenario, "one-rank-reopens")) one_rank_reopens();
  else if (!strcmp(scenario, "failure-reaches-all-ranks")) failure_reaches_all_ranks();
  else if (!strcmp(scenario, "killed-after-append")) killed_before_publishing(0);
  else if (!strcmp(scenario, "killed-after-replace")) killed_before_publishing(1);
  else if (!strcmp(scenario, "in-order")) in_order();
  else if (!strcmp(scenario, "serial-turns")) serial_turns();
  else if (!strcmp(scenario, "unfinished-steps")) unfinished_steps();
  else if (!strcmp(scenario, "publish")) publish();
  else if (!strcmp(scenario, "series")) series();
  else if (!strcmp(scenario, "busy")) REFUSED(cgp_open(path, CG_MODE_MODIFY, &number), "another writer"), CHECK(parcgns_error_kind() == PARCGNS_ERROR_BUSY);
  else return 0;
  return 1;
}
#else
static int run_own(const char *scenario) { return 0; }
#endif

int main(int argc, char **argv) {
  const char *scenario = argv[2];
  if (getenv("THREADS")) {
    parallel = 1;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &number);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  } else {
    begin(argc, argv);
  }
  first = 1 + LEN * rank / ranks, last = LEN * (rank + 1) / ranks;
  if (argc > 3) path = argv[3];
  if (!strcmp(scenario, "append")) must_close(add_next_flow());
  else if (!strcmp(scenario, "append-and-compact")) append_and_compact();
  else if (!strcmp(scenario, "replace")) replace();
  else if (!strcmp(scenario, "killed-in-step-4")) killed_in_step_4();
  else if (!strcmp(scenario, "only-look")) number = must_open(CG_MODE_MODIFY), must_close(number);
  else if (!strcmp(scenario, "hold")) {
    int file = add_next_flow();
    barrier();
    fclose(fopen("holding", "w"));
    while (access("open", F_OK)) usleep(10000);
    must_close(file);
  } else if (!strcmp(scenario, "list")) {
    for (int argument = 3; argument < argc; argument++) {
      int file = open_file(argv[argument], CG_MODE_READ);
      list_flows(file);
      if (rank == 0) puts(other);
      close_file(file);
    }
  } else CHECK(run_own(scenario));
  return end();
}
