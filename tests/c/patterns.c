/* Ordinary ways to write from several hosts, through the standard CGNS C API.
 *
 *   patterns once    FILE N   each rank writes its share of a field of N values
 *   patterns twice   FILE N   the ranks write the field, then write it again with other shares
 *   patterns overlap FILE N   independent writes, where neighbours both write one value
 *   patterns replace FILE N   four times: replace FILE, reopen it at once, and check it
 *   patterns change  FILE N   write the field, then open the file to modify it, and write the field again
 *   patterns zones   FILE N   ten zones, each with such a field
 *   patterns verify  FILE N   check what one of the above left; run it on another host
 *
 * It exits with 1 after an error, and with 3 if a value that it read is wrong.
 */
#include <mpi.h>
#include <pcgnslib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FINAL = 1, DRAFT = 99 };
static int rank, ranks;
static cgsize_t total;
static double *values;

static void check(int status) {
  if (status == CG_OK) return;
  fprintf(stderr, "rank %d failed: %s\n", rank, cg_get_error());
  MPI_Finalize();
  exit(1);
}

static double value_of(int zone, cgsize_t position, int version) { return zone * 1e11 + version * 1e8 + position; }
static cgsize_t first_of(int share) { return total * share / ranks + 1; }

static void add_zone(int fn, int number) {
  cgsize_t size[3] = {total, total - 1, 0};
  char name[33];
  int zone, id;
  sprintf(name, "Zone%02d", number);
  check(cg_zone_write(fn, 1, name, size, CGNS_ENUMV(Structured), &zone));
  check(cg_sol_write(fn, 1, zone, "Flow", CGNS_ENUMV(Vertex), &id));
  check(cgp_field_write(fn, 1, zone, 1, CGNS_ENUMV(RealDouble), "Density", &id));
}

static int create(const char *path) {
  int fn, base;
  check(cgp_open(path, CG_MODE_WRITE, &fn));
  check(cg_base_write(fn, "Base", 1, 1, &base));
  add_zone(fn, 1);
  return fn;
}

/* With `extra`, a share takes in that many values of the next one. */
static void write_share(int fn, int zone, int share, int extra, int version) {
  cgsize_t first = first_of(share);
  cgsize_t last = first_of(share + 1) - 1 + (share < ranks - 1 ? extra : 0);
  for (cgsize_t i = first; i <= last; i++) values[i - first] = value_of(zone, i, version);
  check(cgp_field_write_data(fn, 1, zone, 1, 1, &first, &last, values));
}

static int count_wrong(const char *path, int version) {
  int fn, zones, wrong = 0, share = ranks - 1 - rank;
  cgsize_t first = first_of(share), last = first_of(share + 1) - 1;
  check(cgp_open(path, CG_MODE_READ, &fn));
  check(cg_nzones(fn, 1, &zones));
  for (int zone = 1; zone <= zones; zone++) {
    check(cgp_field_read_data(fn, 1, zone, 1, 1, &first, &last, values));
    for (cgsize_t i = first; i <= last; i++) wrong += values[i - first] != value_of(zone, i, version);
  }
  check(cgp_close(fn));
  printf("rank %d read %d zones, with %d wrong values\n", rank, zones, wrong);
  return wrong;
}

static void once(const char *path, int extra, int version) {
  int fn = create(path);
  write_share(fn, 1, rank, extra, version);
  check(cgp_close(fn));
}

static void twice(const char *path) {
  int fn = create(path);
  write_share(fn, 1, (rank + 1) % ranks, 0, DRAFT);
  MPI_Barrier(MPI_COMM_WORLD);
  write_share(fn, 1, rank, 0, FINAL);
  check(cgp_close(fn));
}

static void overlap(const char *path) {
  check(cgp_pio_mode(CGP_INDEPENDENT));
  once(path, 1, FINAL);
}

static int replace(const char *path) {
  int wrong = 0;
  for (int version = FINAL + 3; version >= FINAL; version--) {
    once(path, 0, version);
    wrong += count_wrong(path, version);
  }
  return wrong;
}

static void change(const char *path) {
  int fn;
  once(path, 0, DRAFT);
  check(cgp_open(path, CG_MODE_MODIFY, &fn));
  write_share(fn, 1, (rank + 1) % ranks, 0, FINAL);
  check(cgp_close(fn));
}

static void zones(const char *path) {
  int fn = create(path);
  for (int zone = 1; zone <= 10; zone++) {
    if (zone > 1) add_zone(fn, zone);
    write_share(fn, zone, rank, 0, FINAL);
  }
  check(cgp_close(fn));
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fputs("usage: patterns PATTERN FILE N\n", stderr);
    return 2;
  }
  const char *pattern = argv[1], *path = argv[2];
  int provided, wrong = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  check(cgp_mpi_comm(MPI_COMM_WORLD));
  total = atoll(argv[3]);
  values = malloc(total * sizeof *values);
  if (!strcmp(pattern, "once")) once(path, 0, FINAL);
  else if (!strcmp(pattern, "twice")) twice(path);
  else if (!strcmp(pattern, "overlap")) overlap(path);
  else if (!strcmp(pattern, "replace")) wrong = replace(path);
  else if (!strcmp(pattern, "change")) change(path);
  else if (!strcmp(pattern, "zones")) zones(path);
  else if (!strcmp(pattern, "verify")) wrong = count_wrong(path, FINAL);
  else MPI_Abort(MPI_COMM_WORLD, 2);
  MPI_Finalize();
  return wrong ? 3 : 0;
}
