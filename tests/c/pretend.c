/* Preloaded into a job, this pretends other hosts and file systems, and logs I/O as a profiler would.
 *
 *   PRETEND_HOSTS=0101        the host of each rank, in turn
 *   PRETEND_MAGIC=0x0BD00BD0  the type of every file system
 *   PRETEND_STRIPES="65536 4" the stripe size and count of every Lustre layout
 *   PRETEND_LOG=FILE          gets "RANK read|write OFFSET BYTES" for each request on a CGNS file
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int rank = -1;

int MPI_Comm_split_type(MPI_Comm ranks, int type, int key, MPI_Info info, MPI_Comm *part) {
  const char *hosts = getenv("PRETEND_HOSTS");
  int own;
  PMPI_Comm_rank(ranks, &own);
  if (rank < 0) rank = own;
  if (!hosts) return PMPI_Comm_split_type(ranks, type, key, info, part);
  return PMPI_Comm_split(ranks, hosts[own % strlen(hosts)], key, part);
}

/* MPI-IO must see the real file system, or it would need a driver for the other. */
static int is_library(void *caller) {
  Dl_info found;
  return !dladdr(caller, &found) || (!strstr(found.dli_fname, "mpi/") && !strstr(found.dli_fname, "/libmpi") &&
                                     !strstr(found.dli_fname, "/libopen-") && !strstr(found.dli_fname, "/libmca"));
}

int statfs(const char *path, struct statfs *system) {
  int status = NEXT(statfs)(path, system);
  if (getenv("PRETEND_MAGIC") && is_library(__builtin_return_address(0)))
    system->f_type = strtol(getenv("PRETEND_MAGIC"), NULL, 0), system->f_bsize = 4 << 20;
  return status;
}

ssize_t getxattr(const char *path, const char *name, void *value, size_t room) {
  uint32_t layout[8] = {0x0BD10BD0, 1};
  const char *stripes = getenv("PRETEND_STRIPES");
  if (!stripes || strcmp(name, "lustre.lov")) return NEXT(getxattr)(path, name, value, room);
  sscanf(stripes, "%u %u", &layout[6], &layout[7]);
  memcpy(value, layout, sizeof layout);
  return sizeof layout;
}

static void log_request(int file, const char *verb, off64_t offset, size_t bytes) {
  char link[40], path[4096] = "";
  if (!getenv("PRETEND_LOG")) return;
  sprintf(link, "/proc/self/fd/%d", file);
  if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, ".cgns")) return;
  int log = open(getenv("PRETEND_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
  dprintf(log, "%d %s %ld %zu\n", rank, verb, (long)offset, bytes);
  close(log);
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset) {
  log_request(file, "write", offset, size);
  return NEXT(pwrite64)(file, bytes, size, offset);
}

ssize_t pread64(int file, void *bytes, size_t size, off64_t offset) {
  log_request(file, "read", offset, size);
  return NEXT(pread64)(file, bytes, size, offset);
}
