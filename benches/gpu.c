/* How long a checkpoint from an NVIDIA GPU blocks the solver, beside a bare copy to pinned memory: `gpu FILE LABEL`.
 *
 * It prints rows for docs/performance.md. The options come from PARCGNS_OPTIONS.
 */
#include <cgnslib.h>
#include <cuda_runtime_api.h>
#include <parcgns.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FIELDS = 5, VALUES = 20000000, LATER_STEPS = 9 };
static const size_t STEP_BYTES = sizeof(double) * FIELDS * VALUES;

#define CGNS(call) ((call) == CG_OK ? (void)0 : cg_error_exit())
#define CUDA(call) ((call) == cudaSuccess ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(1)))

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static int ascending(const void *left, const void *right) {
  return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static double median(double *seconds) {
  qsort(seconds, LATER_STEPS, sizeof *seconds, ascending);
  return seconds[LATER_STEPS / 2];
}

/* The seconds from opening the file to closing it. */
static double checkpoint(const char *path, const double *fields) {
  const char *names[FIELDS] = {"Density", "MomentumX", "MomentumY", "MomentumZ", "EnergyStagnationDensity"};
  cgsize_t size[3] = {VALUES, 1, 0};
  int file, base, zone, solution, field;
  double start = now();
  CGNS(cg_open(path, CG_MODE_WRITE, &file));
  CGNS(cg_base_write(file, "Base", 3, 3, &base));
  CGNS(cg_zone_write(file, base, "Zone", size, Unstructured, &zone));
  CGNS(cg_sol_write(file, base, zone, "Flow", Vertex, &solution));
  for (size_t at = 0; at < FIELDS; at++)
    CGNS(cg_field_write(file, base, zone, solution, RealDouble, names[at], fields + at * VALUES, &field));
  CGNS(cg_close(file));
  double seconds = now() - start;
  CGNS(parcgns_wait());
  return seconds;
}

static double bare_copy(void *pinned, const void *fields) {
  double start = now();
  CUDA(cudaMemcpy(pinned, fields, STEP_BYTES, cudaMemcpyDeviceToHost));
  return now() - start;
}

int main(int argc, char **argv) {
  void *fields, *pinned;
  double steps[LATER_STEPS], copies[LATER_STEPS];
  if (argc != 3) return fprintf(stderr, "usage: %s FILE LABEL\n", argv[0]), 2;
  CUDA(cudaMalloc(&fields, STEP_BYTES));
  CUDA(cudaMallocHost(&pinned, STEP_BYTES));
  CUDA(cudaMemset(fields, 0x3f, STEP_BYTES));
  CUDA(cudaDeviceSynchronize());
  double first = checkpoint(argv[1], fields);
  for (int step = 0; step < LATER_STEPS; step++) {
    copies[step] = bare_copy(pinned, fields);
    steps[step] = checkpoint(argv[1], fields);
  }
  double later = median(steps), floor = median(copies);
  printf("| %s | %.3g | %.3g | %.3g | %.0f%% |\n", argv[2], first, later, floor, 100 * floor / later);
  return remove(argv[1]) != 0;
}
