/* Writes from and reads into each kind of memory of a real NVIDIA GPU. `make test-gpu` runs it in an empty folder. */
#include <cgnslib.h>
#include <cuda_runtime_api.h>
#include <parcgns.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The values fill several buffers of 4 MiB, and a part of the last. */
enum { VALUES = 3000001 };
static const size_t BYTES = 2 * VALUES * sizeof(double);
static double expected[2 * VALUES], found[2 * VALUES];

static void fail(int line, const char *what) {
  fprintf(stderr, "line %d: %s\n  last error: %s\n", line, what, cg_get_error());
  _Exit(1);
}

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == 0)

static int new_solution(void) {
  int file, number;
  OK(cg_open("cuda.cgns", CG_MODE_WRITE, &file));
  OK(cg_base_write(file, "Base", 3, 3, &number));
  OK(cg_zone_write(file, 1, "Zone", (cgsize_t[]){VALUES, 1, 0}, Unstructured, &number));
  OK(cg_sol_write(file, 1, 1, "Flow", Vertex, &number));
  return file;
}

static void upload(double *device, const double *values) {
  OK(cudaMemcpy(device, values, BYTES, cudaMemcpyDefault));
  OK(cudaDeviceSynchronize());
}

/* One field is dense. The other is every second value, and is stored in single precision. */
static void round_trip(double *device, double first_value) {
  cgsize_t first = 1, last = VALUES, frame[2] = {2, VALUES}, low[2] = {2, 1};
  int file = new_solution(), number;
  for (int at = 0; at < 2 * VALUES; at++) expected[at] = first_value + at, found[at] = -1;
  upload(device, expected);
  OK(cg_field_write(file, 1, 1, 1, RealDouble, "Dense", device + 1, &number));
  OK(cg_field_general_write(file, 1, 1, 1, "Strided", RealSingle, &first, &last, RealDouble, 2, frame, low, frame, device, &number));
  /* The solver may change its values at once, even if they are written in the background. */
  upload(device, found);
  OK(cg_close(file));

  OK(cg_open("cuda.cgns", CG_MODE_READ, &file));
  OK(cg_field_read(file, 1, 1, 1, "Dense", RealDouble, &first, &last, found));
  CHECK(!memcmp(found, expected + 1, BYTES / 2));
  OK(cg_field_general_read(file, 1, 1, 1, "Strided", &first, &last, RealDouble, 2, frame, low, frame, device));
  OK(cudaMemcpy(found, device, BYTES, cudaMemcpyDefault));
  for (int at = 0; at < 2 * VALUES; at++) CHECK(found[at] == (at % 2 ? expected[at] : -1));
  OK(cg_field_read(file, 1, 1, 1, "Dense", RealDouble, &first, &last, device));
  OK(cudaMemcpy(found, device, BYTES, cudaMemcpyDefault));
  CHECK(!memcmp(found, expected + 1, BYTES / 2) && found[VALUES + 1] == -1);
  OK(cg_close(file));
  OK(cudaGetLastError());
}

int main(void) {
  void *plain, *pooled, *managed, *pinned;
  int number;
  OK(cudaMalloc(&plain, BYTES));
  OK(cudaMallocAsync(&pooled, BYTES, 0));
  OK(cudaMallocManaged(&managed, BYTES, cudaMemAttachGlobal));
  OK(cudaMallocHost(&pinned, BYTES));
  round_trip(pooled, 10);
  round_trip(plain, 20);
  round_trip(managed, 30);
  round_trip(pinned, 40);

  /* This unpins the buffers that parcgns keeps. */
  OK(cudaDeviceReset());
  OK(cudaMalloc(&plain, BYTES));
  OK(parcgns_set_memory(PARCGNS_MEMORY_CUDA));
  int file = new_solution();
  OK(cg_field_write(file, 1, 1, 1, RealDouble, "Dense", plain, &number));
  OK(cg_close(file));
  OK(parcgns_set_memory(PARCGNS_MEMORY_AUTO));
  round_trip(plain, 50);

  /* This field would end beyond its allocation. */
  file = new_solution();
  CHECK(cg_field_write(file, 1, 1, 1, RealDouble, "Beyond", (double *)plain + 2 * VALUES - 1, &number) == CG_ERROR);
  CHECK(strstr(cg_get_error(), "cannot be copied from the device"));
  cg_close(file);
  puts("passed");
  return 0;
}
