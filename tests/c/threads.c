/* Two threads on each of two ranks write a file each, on communicators of their own.
 *
 * The ranks start their threads in opposite order. With one lock for the whole library, each rank's
 * first thread would hold it while it waits for the other rank's second.
 */
#include <pthread.h>
#include <unistd.h>

#include "support.h"

static MPI_Comm communicators[2];

static void *write_file(void *argument) {
  int own = *(int *)argument, file, index;
  char path[] = "0.cgns", found[33], *note;
  double x[2] = {own, rank};
  path[0] += own;
  usleep(own == rank ? 0 : 300000);
  OK(cgp_mpi_comm(communicators[own]));
  OK(cgp_open(path, CG_MODE_WRITE, &file));
  OK(cg_base_write(file, "Base", 3, 3, &index));
  for (int zone = 1; zone <= 50; zone++) {
    sprintf(found, "Zone%02d", zone);
    OK(cg_zone_write(file, 1, found, SIZES(4, 1, 0), Unstructured, &index));
    OK(cg_goto(file, 1, "Zone_t", zone, NULL));
    OK(cgp_coord_write(file, 1, zone, RealDouble, "CoordinateX", &index));
    OK(cgp_coord_write_data(file, 1, zone, 1, SIZES(2 * rank + 1), SIZES(2 * rank + 2), x));
    /* The other thread's cg_goto and its errors are its own. */
    OK(cg_descriptor_write("Path", path));
    REFUSED(cg_zone_write(file, 1, found, SIZES(4, 1, 0), Unstructured, &index), path);
  }
  OK(cgp_close(file));

  OK(cg_open(path, CG_MODE_READ, &file));
  OK(cg_goto(file, 1, "Zone_t", 50, NULL));
  OK(cg_descriptor_read(1, found, &note));
  IS(note, path);
  OK(cg_coord_read(file, 1, 50, "CoordinateX", RealDouble, SIZES(3), SIZES(4), x));
  CHECK(x[0] == own && x[1] == 1);
  OK(cg_free(note));
  OK(cg_close(file));
  return NULL;
}

int main(int argc, char **argv) {
  int provided, numbers[2] = {0, 1};
  pthread_t threads[2];
  (void)name, (void)other;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  CHECK(provided == MPI_THREAD_MULTIPLE);
  parallel = 1;
  for (int own = 0; own < 2; own++) MPI_Comm_dup(MPI_COMM_WORLD, &communicators[own]);
  for (int own = 0; own < 2; own++) pthread_create(&threads[own], NULL, write_file, &numbers[own]);
  for (int own = 0; own < 2; own++) pthread_join(threads[own], NULL);
  return end();
}
