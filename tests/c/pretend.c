/* Preloaded into a job, this pretends other hosts and file systems, and logs I/O as a profiler would.
 *
 *   PRETEND_HOSTS=0101        the host of each rank, in turn
 *   PRETEND_MAGIC=0x0BD00BD0  the type of every file system
 *   PRETEND_SERVER=1          but rank 0 sees the true type, as if its host served the disk to the others
 *   PRETEND_STRIPES="65536 4" the stripe size and count of every Lustre layout
 *   PRETEND_PROGRESSIVE=1     every Lustre layout is that of `lfs setstripe -E 16G -c 1 -E -1 -c 32`
 *   PRETEND_LOG=FILE          gets "RANK read|write OFFSET BYTES" for each request on a CGNS file
 *   PRETEND_LOG_SYNCS=1       and "RANK sync 0 0" when such a file has been synced
 *   PRETEND_LAYOUT_LOG=FILE   gets a line for each layout that is asked of Lustre or of MPI-IO
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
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
  if (getenv("PRETEND_SERVER") && rank == 0) return status;
  if (getenv("PRETEND_MAGIC") && is_library(__builtin_return_address(0)))
    system->f_type = strtol(getenv("PRETEND_MAGIC"), NULL, 0), system->f_bsize = 4 << 20;
  return status;
}

static ssize_t progressive_layout(void *value) {
  uint32_t layout[48] = {
      0x0BD60BD0, [3] = 2 << 16,                                       /* two entries */
      [13] = 4, [14] = 128,                                            /* up to 16 GiB */
      [23] = 4, [24] = UINT32_MAX, [25] = UINT32_MAX, [26] = 160,      /* from there on */
      [32] = 0x0BD10BD0, 1, [38] = 1 << 20, 1,
      [40] = 0x0BD10BD0, 1, [46] = 1 << 20, 32};
  memcpy(value, layout, sizeof layout);
  return sizeof layout;
}

ssize_t getxattr(const char *path, const char *name, void *value, size_t room) {
  if (getenv("PRETEND_PROGRESSIVE") && !strcmp(name, "lustre.lov")) return progressive_layout(value);
  uint32_t layout[8] = {0x0BD10BD0, 1};
  const char *stripes = getenv("PRETEND_STRIPES");
  if (!stripes || strcmp(name, "lustre.lov")) return NEXT(getxattr)(path, name, value, room);
  sscanf(stripes, "%u %u", &layout[6], &layout[7]);
  memcpy(value, layout, sizeof layout);
  return sizeof layout;
}

static void log_layout(const char *format, ...) {
  va_list values;
  if (!getenv("PRETEND_LAYOUT_LOG")) return;
  int log = open(getenv("PRETEND_LAYOUT_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600);
  va_start(values, format);
  vdprintf(log, format, values);
  va_end(values);
  close(log);
}

int ioctl(int file, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  uint32_t *layout = va_arg(rest, uint32_t *);
  va_end(rest);
  if (request != _IOW('f', 154, long)) return NEXT(ioctl)(file, request, layout);
  /* Without O_LOV_DELAY_CREATE, of which only this bit lasts, Lustre would have chosen a layout by now. */
  int is_delayed = fcntl(file, F_GETFL) & O_ASYNC;
  uint16_t *counts = (uint16_t *)&layout[7];
  if (!is_delayed || layout[0] != 0x0BD10BD0 || counts[1] != 0xffff) return -1;
  log_layout("Lustre: %u stripes of %u\n", counts[0], layout[6]);
  return 0;
}

int MPI_File_open(MPI_Comm ranks, const char *name, int mode, MPI_Info info, MPI_File *file) {
  const char *keys[] = {"striping_factor", "striping_unit", "stripe_width", "stripe_size"};
  for (int key = 0, found; key < 4 && info != MPI_INFO_NULL; key++) {
    char value[32];
    PMPI_Info_get(info, keys[key], sizeof value - 1, value, &found);
    if (found) log_layout("MPI-IO: %s=%s\n", keys[key], value);
  }
  return PMPI_File_open(ranks, name, mode, info, file);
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

int fsync(int file) {
  int status = NEXT(fsync)(file);
  if (getenv("PRETEND_LOG_SYNCS")) log_request(file, "sync", 0, 0);
  return status;
}
