/* Writes from and reads into memory that the host cannot touch: `device parallel SPACE`, with runtime.c. */
#include "support.h"

void *device_memory(void), *device_context(void), *device_contents(const void *pointer);
extern int device_hidden, device_broken;
extern size_t device_largest_copy, device_bytes_to_pinned;

enum { SHARE = 1100000 };

static int own_copy(void *to, const void *from, size_t bytes, int to_device, void *copies) {
  CHECK((to_device ? device_contents(to) != to : device_contents(from) != from));
  memcpy(device_contents(to), device_contents(from), bytes);
  return ++*(int *)copies, 0;
}

/* One field is dense. The other is every second value, and is stored in single precision. */
static void round_trip(double *device) {
  double *seen = device_contents(device);
  cgsize_t first = 1 + rank * SHARE, last = first + SHARE - 1, *frame = SIZES(2, SHARE), *low = SIZES(2, 1);
  int file = new_zone("device.cgns", ranks * SHARE, 1);
  for (int at = 0; at < 2 * SHARE; at++) seen[at] = at + rank;
  OK(cg_sol_write(file, 1, 1, "Flow", Vertex, &number));
  OK(cgp_field_write(file, 1, 1, 1, RealDouble, "Dense", &number));
  OK(cgp_field_write(file, 1, 1, 1, RealSingle, "Strided", &number));
  OK(cgp_field_write_data(file, 1, 1, 1, 1, &first, &last, device));
  OK(cgp_field_general_write_data(file, 1, 1, 1, 2, &first, &last, RealDouble, 2, frame, low, frame, device));
  /* The values may change at once, even if they are written in the background. */
  for (int at = 0; at < 2 * SHARE; at++) seen[at] = -1;
  close_file(file);

  file = open_file("device.cgns", CG_MODE_READ);
  OK(cgp_field_general_read_data(file, 1, 1, 1, 2, &first, &last, RealDouble, 2, frame, low, frame, device));
  for (int at = 0; at < 2 * SHARE; at++) CHECK(seen[at] == (at % 2 ? at + rank : -1));
  OK(cgp_field_read_data(file, 1, 1, 1, 1, &first, &last, device));
  for (int at = 0; at <= SHARE; at++) CHECK(seen[at] == (at < SHARE ? at + rank : -1));
  close_file(file);
}

/* Memory of another context of Level Zero than the default is refused, until that context is named. */
static void in_own_context(double *device) {
  double on_host[2];
  REFUSED(parcgns_set_level_zero_context(NULL), "but got null");
  OK(parcgns_set_level_zero_context(device_context()));
  round_trip(device);

  int file = open_file("device.cgns", CG_MODE_READ);
  REFUSED(cgp_field_read_data(file, 1, 1, 1, 1, SIZES(5), SIZES(6), on_host), "not allocated in the Level Zero context");
  OK(parcgns_set_memory(getenv("NO_DEFAULT") ? PARCGNS_MEMORY_AUTO : PARCGNS_MEMORY_LEVEL_ZERO));
  REFUSED(cgp_field_read_data(file, 1, 1, 1, 1, SIZES(5), SIZES(6), device),
          getenv("NOT_STARTED") ? "has not started that runtime" : "name its context");
  OK(parcgns_set_memory(PARCGNS_MEMORY_AUTO));
  OK(cgp_field_read_data(file, 1, 1, 1, 1, SIZES(5), SIZES(6), on_host));
  HOLDS(on_host, double, 4, 5);
  close_file(file);
}

int main(int argc, char **argv) {
  double *device = device_memory(), on_host[2];
  int copies = 0;
  begin(argc, argv);
  if (getenv("INDEPENDENT")) OK(cgp_pio_mode(CGP_INDEPENDENT));
  if (getenv("OWN_CONTEXT")) return in_own_context(device), end();
  round_trip(device);
  CHECK(device_largest_copy > 0 && device_largest_copy <= 4 << 20);
  CHECK(device_bytes_to_pinned == (getenv("PINS") ? SHARE * sizeof(double) : 0));

  int file = open_file("device.cgns", CG_MODE_READ);
  OK(cgp_field_read_data(file, 1, 1, 1, 1, SIZES(5), SIZES(6), on_host));
  HOLDS(on_host, double, 4, 5);
  OK(cgp_pio_mode(CGP_COLLECTIVE));
  device_broken = rank == ranks - 1;
  REFUSED(cgp_field_read_data(file, 1, 1, 1, 1, SIZES(5), SIZES(6), device), "cannot be copied to the device");
  SAYS("returned 700");
  OK(parcgns_report(file, &text));
  CHECK(strstr(text, "\"path\":\"/Base/Zone/Flow/Dense\""));
  OK(cg_free(text));
  close_file(file);

  cgsize_t first = 1 + rank * SHARE, last = first + SHARE - 1;
  file = new_zone("broken.cgns", ranks * SHARE, 1);
  OK(cgp_coord_write(file, 1, 1, RealDouble, "CoordinateX", &number));
  REFUSED(cgp_coord_write_data(file, 1, 1, 1, &first, &last, device), "cannot be copied from the device");
  REFUSED(cgp_close(file), "cannot be copied from the device");

  device_broken = 0, device_hidden = 1;
  OK(parcgns_set_memory(atoi(argv[2])));
  round_trip(device);
  OK(parcgns_set_memory_copy(own_copy, &copies));
  round_trip(device);
  CHECK(copies > 0);
  REFUSED(parcgns_set_memory(9), "no memory space 9");
  return end();
}
