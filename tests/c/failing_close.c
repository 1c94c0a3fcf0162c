/* Preloaded into a job, this makes one close fail with EDQUOT, as NFS does when a quota is passed.
 *
 * It is rank 1's first close of a descriptor through which it has written to a CGNS file.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int doomed = -1;
static bool has_failed;

static bool is_cgns(int descriptor) {
  char link[40], path[4096] = "";
  sprintf(link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".cgns");
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset) {
  int rank = atoi(getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK") ?: "0");
  if (rank == 1 && doomed < 0 && is_cgns(descriptor)) doomed = descriptor;
  return NEXT(pwrite64)(descriptor, bytes, size, offset);
}

int close(int descriptor) {
  int status = NEXT(close)(descriptor);
  if (descriptor < 0 || descriptor != doomed || has_failed) return status;
  has_failed = true;
  errno = EDQUOT;
  return -1;
}
