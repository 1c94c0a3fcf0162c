/* A preloaded library that makes system calls on CGNS files fail.
 *
 * FAULT is "CALL RANK FIRST TIMES ACTION": on that rank, the calls of one kind (read, write, sync or
 * rename), counted from 1, from FIRST on and TIMES in all. ACTION is an errno value, kill, hang,
 * or gate, which holds the call until there is a file named "open".
 * Each fault prints "injected"; at the end, each rank prints how many such calls it made.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static char kind[16], action[16];
static long first, times, calls;
static int rank, faulty_rank;

__attribute__((constructor)) static void configure(void) {
  const char *own = getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK") ?: "0";
  rank = atoi(own);
  sscanf(getenv("FAULT") ?: "", "%15s %d %ld %ld %15s", kind, &faulty_rank, &first, &times, action);
}

__attribute__((destructor)) static void report(void) {
  fprintf(stderr, "rank %d made %ld calls\n", rank, calls);
}

static int is_cgns(const char *path) {
  const char *ending = strrchr(path, '.') ?: "";
  return !strcmp(ending, ".cgns") || !strcmp(ending, ".tmp");
}

static int fails(const char *call, const char *path, int descriptor) {
  char link[40], target[4096] = "";
  struct stat about;
  if (strcmp(call, kind)) return 0;
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (!path && readlink(link, target, sizeof target - 1) < 0) return 0;
  int syncs_folder = !strcmp(call, "sync") && !fstat(descriptor, &about) && S_ISDIR(about.st_mode);
  if (!is_cgns(path ?: target) && !syncs_folder) return 0;
  long number = __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED);
  if (rank != faulty_rank || number < first || number - first >= times) return 0;
  fputs("injected\n", stderr);
  if (!strcmp(action, "kill")) raise(SIGKILL);
  while (!strcmp(action, "hang")) pause();
  if (!strcmp(action, "gate")) {
    while (access("open", F_OK)) usleep(1000);
    return 0;
  }
  errno = atoi(action);
  return 1;
}

#define WRAP(call, result, name, path, descriptor, parameters, arguments) \
  result name parameters { \
    static result(*real) parameters; \
    if (!real) real = dlsym(RTLD_NEXT, #name); \
    return fails(call, path, descriptor) ? -1 : real arguments; \
  }
#define WRAP_AT(call, name, data) \
  WRAP(call, ssize_t, name, NULL, d, (int d, data p, size_t n, off_t at), (d, p, n, at)) \
  WRAP(call, ssize_t, name##64, NULL, d, (int d, data p, size_t n, off_t at), (d, p, n, at)) \
  WRAP(call, ssize_t, name##v, NULL, d, (int d, const struct iovec *p, int n, off_t at), (d, p, n, at)) \
  WRAP(call, ssize_t, name##v64, NULL, d, (int d, const struct iovec *p, int n, off_t at), (d, p, n, at))

WRAP_AT("read", pread, void *)
WRAP_AT("write", pwrite, const void *)
WRAP("read", ssize_t, read, NULL, d, (int d, void *p, size_t n), (d, p, n))
WRAP("read", ssize_t, readv, NULL, d, (int d, const struct iovec *p, int n), (d, p, n))
WRAP("write", ssize_t, write, NULL, d, (int d, const void *p, size_t n), (d, p, n))
WRAP("write", ssize_t, writev, NULL, d, (int d, const struct iovec *p, int n), (d, p, n))
WRAP("write", int, ftruncate, NULL, d, (int d, off_t size), (d, size))
WRAP("write", int, ftruncate64, NULL, d, (int d, off_t size), (d, size))
WRAP("write", ssize_t, copy_file_range, NULL, d, (int from, off_t *a, int d, off_t *b, size_t n, unsigned flags), (from, a, d, b, n, flags))
WRAP("sync", int, fsync, NULL, d, (int d), (d))
WRAP("sync", int, fdatasync, NULL, d, (int d), (d))
WRAP("rename", int, rename, to, -1, (const char *from, const char *to), (from, to))
