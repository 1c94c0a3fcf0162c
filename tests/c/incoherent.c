/* Preloaded into a job, this gives each rank a client cache as bad as the worst of NFS, MooseFS and GlusterFS.
 *
 * The files under CACHE_FOLDER stand for the server. For those files:
 *
 *   - A write only changes cached pages. A page past the cached size starts as zeros, and is not fetched.
 *   - A flush (fsync, fdatasync or close) sends each dirty page whole. Only then is a failure reported.
 *   - Clean pages and the size stay as they were first seen, until a refresh: futimens on a new descriptor.
 *   - Opening the file again renews them only after a moment.
 *   - After another rank's rename, a name gives the old file or ESTALE for a moment.
 *
 * A moment starts when a rank first looks, so a slow machine sees as much stale data as a fast one.
 *
 * CACHE_FLAW makes the cache worse still, so that a test can take away what the library relies on:
 *
 *   large-pages     a page has 256 KiB, not 4 KiB
 *   no-flush        dirty pages stay until the rank renames a file, or opens one by its final name
 *   no-refresh      clean pages and the size of a temporary file are never renewed
 *   no-read-back    large reads of a temporary file give zeros
 *   failed-flush    rank 1 loses its first dirty pages, and that flush reports EDQUOT
 *   hidden-failure  rank 1 loses all its dirty pages, and no flush reports it
 *   old-names       a name gives the old file for ever
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NEXT(name) ({ static __typeof__(&name) next; next ?: (next = dlsym(RTLD_NEXT, #name)); })
#define MIN(a, b) ((a) < (b) ? (a) : (b))
/* Holds the lock until the block ends. */
#define LOCKED __attribute__((cleanup(unlock), unused)) int locked = pthread_mutex_lock(&lock)

enum { FILES = 64, NAMES = 16, DESCRIPTORS = 4096 };
static const double MOMENT = 0.03;

typedef struct {
  char *bytes;
  bool dirty;
} Page;

typedef struct {
  ino64_t inode;
  int server; /* The cache's own descriptor. It also keeps the inode's number from being reused. */
  off64_t size;
  Page *pages;
  size_t page_count;
  double reopened; /* When the file was first opened again, or 0. */
} File;

typedef struct {
  char path[PATH_MAX];
  ino64_t inode;
  int file;       /* What the name led to when it was last looked up. */
  double doubted; /* When it was first found to lead elsewhere, or 0. */
} Name;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
/* In both tables, a new entry takes the place of the oldest. */
static File files[FILES];
static Name names[NAMES];
static unsigned files_seen, names_seen, renames_seen;
static bool has_refreshed[DESCRIPTORS];
static const char *folder, *flaw = "";
static dev_t device;
static off64_t page_size = 4096;
static int rank;

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }
static bool has_flaw(const char *name) { return !strcmp(flaw, name); }

__attribute__((constructor)) static void configure(void) {
  struct stat64 about;
  const char *named = getenv("CACHE_FOLDER");
  if (!named || NEXT(stat64)(named, &about)) return;
  rank = atoi(getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK") ?: "0");
  flaw = getenv("CACHE_FLAW") ?: "";
  if (has_flaw("large-pages")) page_size = 256 << 10;
  device = about.st_dev;
  folder = named;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static bool moment_is_over(double *start) {
  if (!*start) *start = now();
  return now() - *start > MOMENT;
}

static bool is_served(const char *path) {
  return folder && !strncmp(path, folder, strlen(folder)) && path[strlen(folder)] == '/';
}

static const char *path_of(int descriptor) {
  static __thread char path[32];
  sprintf(path, "/proc/self/fd/%d", descriptor);
  return path;
}

static bool is_temporary(const File *file) {
  char target[PATH_MAX] = "";
  return readlink(path_of(file->server), target, sizeof target - 1) > 0 && strstr(target, ".parcgns-");
}

/* Pages */

static Page *page_at(File *file, size_t number) {
  if (number >= file->page_count) {
    size_t count = 2 * number + 1;
    file->pages = realloc(file->pages, count * sizeof(Page));
    memset(file->pages + file->page_count, 0, (count - file->page_count) * sizeof(Page));
    file->page_count = count;
  }
  Page *page = &file->pages[number];
  if (page->bytes) return page;
  page->bytes = calloc(1, page_size);
  off64_t start = number * page_size;
  if (start < file->size && NEXT(pread64)(file->server, page->bytes, MIN(page_size, file->size - start), start) < 0) abort();
  return page;
}

static int write_back(File *file) {
  static bool has_failed;
  bool fails = rank == 1 && has_flaw("failed-flush") && !has_failed;
  bool loses = fails || (rank == 1 && has_flaw("hidden-failure"));
  int error = 0;
  for (size_t number = 0; number < file->page_count; number++) {
    Page *page = &file->pages[number];
    off64_t start = number * page_size;
    if (!page->dirty) continue;
    page->dirty = false;
    if (fails) {
      has_failed = true;
      error = EDQUOT;
    }
    if (!loses && NEXT(pwrite64)(file->server, page->bytes, MIN(page_size, file->size - start), start) < 0) error = errno;
  }
  if (error) errno = error;
  return error ? -1 : 0;
}

static int flush(File *file) { return has_flaw("no-flush") ? 0 : write_back(file); }

static void write_back_late(void) {
  if (!has_flaw("no-flush")) return;
  for (File *file = files; file < files + FILES; file++) write_back(file);
}

/* Forgets the clean pages, and asks the server for the size. */
static void renew(File *file) {
  struct stat64 about;
  if (NEXT(fstat64)(file->server, &about)) abort();
  off64_t size = about.st_size;
  for (size_t number = 0; number < file->page_count; number++) {
    Page *page = &file->pages[number];
    off64_t end = MIN((off64_t)(number + 1) * page_size, file->size);
    if (page->dirty && end > size) size = end;
    if (page->dirty) continue;
    free(page->bytes);
    page->bytes = NULL;
  }
  file->size = size;
  file->reopened = 0;
}

static void refresh(File *file) {
  if (!has_flaw("no-refresh") || !is_temporary(file)) renew(file);
}

/* Files */

static File *file_with(ino64_t inode) {
  for (File *file = files; file < files + FILES; file++)
    if (inode && file->inode == inode) return file;
  return NULL;
}

/* By inode, so that a duplicate of a descriptor shares its cache. */
static File *file_of(int descriptor) {
  struct stat64 about;
  if (!folder || NEXT(fstat64)(descriptor, &about) || about.st_dev != device) return NULL;
  LOCKED;
  return file_with(about.st_ino);
}

static void note_opening(int descriptor, int flags) {
  struct stat64 about;
  if (NEXT(fstat64)(descriptor, &about) || !S_ISREG(about.st_mode)) return;
  has_refreshed[descriptor % DESCRIPTORS] = false;
  File *file = file_with(about.st_ino);
  if (!file) {
    file = &files[files_seen++ % FILES];
    if (file->inode) NEXT(close)(file->server);
    for (size_t number = 0; number < file->page_count; number++) free(file->pages[number].bytes);
    free(file->pages);
    *file = (File){about.st_ino, NEXT(open64)(path_of(descriptor), O_RDWR | O_CLOEXEC), about.st_size};
  } else if ((flags & O_TRUNC) || moment_is_over(&file->reopened)) {
    refresh(file);
  }
  if (!is_temporary(file)) write_back_late();
}

/* Names */

static void forget_name(const char *path) {
  for (Name *name = names; name < names + NAMES; name++)
    if (!strcmp(name->path, path)) name->path[0] = 0;
}

/* A path to what this rank believes that a name leads to, or nothing for ESTALE. */
static const char *look_up(const char *path) {
  struct stat64 about;
  if (NEXT(stat64)(path, &about) || !S_ISREG(about.st_mode)) return path;
  for (Name *name = names; name < names + NAMES; name++) {
    if (strcmp(name->path, path)) continue;
    if (name->inode == about.st_ino) return path;
    if (has_flaw("old-names")) return path_of(name->file);
    if (!name->doubted) renames_seen++;
    if (!moment_is_over(&name->doubted)) return (rank + renames_seen) % 2 ? path_of(name->file) : NULL;
  }
  forget_name(path);
  Name *name = &names[names_seen++ % NAMES];
  if (name->inode) NEXT(close)(name->file);
  *name = (Name){.inode = about.st_ino, .file = NEXT(open64)(path, O_PATH | O_CLOEXEC)};
  snprintf(name->path, sizeof name->path, "%s", path);
  return path;
}

static int stale(void) {
  errno = ESTALE;
  return -1;
}

/* The C library's calls */

int open64(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  if (!is_served(path)) return NEXT(open64)(path, flags, mode);
  LOCKED;
  const char *believed = look_up(path);
  if (!believed) return stale();
  int descriptor = NEXT(open64)(believed, flags, mode);
  if (descriptor >= 0) note_opening(descriptor, flags);
  return descriptor;
}

int close(int descriptor) {
  File *file = file_of(descriptor);
  if (!file) return NEXT(close)(descriptor);
  LOCKED;
  bool is_writable = (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
  if (NEXT(close)(descriptor)) return -1;
  return is_writable ? flush(file) : 0;
}

int fsync(int descriptor) {
  File *file = file_of(descriptor);
  if (!file) return NEXT(fsync)(descriptor);
  LOCKED;
  return flush(file);
}

int futimens(int descriptor, const struct timespec times[2]) {
  File *file = file_of(descriptor);
  if (NEXT(futimens)(descriptor, times)) return -1;
  if (!file) return 0;
  LOCKED;
  if (!has_refreshed[descriptor % DESCRIPTORS]) refresh(file);
  has_refreshed[descriptor % DESCRIPTORS] = true;
  return 0;
}

ssize_t pread64(int descriptor, void *bytes, size_t size, off64_t start) {
  File *file = file_of(descriptor);
  if (!file) return NEXT(pread64)(descriptor, bytes, size, start);
  LOCKED;
  if (start >= file->size) return 0;
  off64_t end = MIN(start + (off64_t)size, file->size);
  for (off64_t at = start, step; at < end; at += step) {
    step = MIN(page_size - at % page_size, end - at);
    memcpy((char *)bytes + (at - start), page_at(file, at / page_size)->bytes + at % page_size, step);
  }
  if (has_flaw("no-read-back") && size >= 4096 && is_temporary(file)) memset(bytes, 0, end - start);
  return end - start;
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t start) {
  File *file = file_of(descriptor);
  if (!file) return NEXT(pwrite64)(descriptor, bytes, size, start);
  LOCKED;
  off64_t end = start + size;
  for (off64_t at = start, step; at < end; at += step) {
    step = MIN(page_size - at % page_size, end - at);
    Page *page = page_at(file, at / page_size);
    memcpy(page->bytes + at % page_size, (const char *)bytes + (at - start), step);
    page->dirty = true;
  }
  if (size && end > file->size) file->size = end;
  file->reopened = 0;
  return size;
}

static ssize_t advance(int descriptor, ssize_t moved) {
  if (moved > 0) lseek64(descriptor, moved, SEEK_CUR);
  return moved;
}

ssize_t read(int descriptor, void *bytes, size_t size) {
  if (!file_of(descriptor)) return NEXT(read)(descriptor, bytes, size);
  return advance(descriptor, pread64(descriptor, bytes, size, lseek64(descriptor, 0, SEEK_CUR)));
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
  if (!file_of(descriptor)) return NEXT(write)(descriptor, bytes, size);
  return advance(descriptor, pwrite64(descriptor, bytes, size, lseek64(descriptor, 0, SEEK_CUR)));
}

/* A copy passes through the cache, as it does on FUSE. */
ssize_t copy_file_range(int from, off64_t *from_at, int to, off64_t *to_at, size_t size, unsigned flags) {
  static char piece[64 << 10];
  if (!file_of(from) && !file_of(to)) return NEXT(copy_file_range)(from, from_at, to, to_at, size, flags);
  LOCKED;
  size = MIN(size, sizeof piece);
  ssize_t moved = from_at ? pread64(from, piece, size, *from_at) : read(from, piece, size);
  if (moved <= 0) return moved;
  moved = to_at ? pwrite64(to, piece, moved, *to_at) : write(to, piece, moved);
  if (from_at && moved > 0) *from_at += moved;
  if (to_at && moved > 0) *to_at += moved;
  return moved;
}

/* The size changes on the server at once. The pages that were cached stay as stale as they were. */
int ftruncate64(int descriptor, off64_t size) {
  File *file = file_of(descriptor);
  if (NEXT(ftruncate64)(descriptor, size)) return -1;
  if (!file) return 0;
  LOCKED;
  for (size_t number = size / page_size; number < file->page_count; number++) {
    Page *page = &file->pages[number];
    off64_t kept = number == (size_t)(size / page_size) ? size % page_size : 0;
    if (page->bytes) memset(page->bytes + kept, 0, page_size - kept);
    if (!kept) page->dirty = false;
  }
  file->size = size;
  return 0;
}

int fstat64(int descriptor, struct stat64 *about) {
  File *file = file_of(descriptor);
  if (NEXT(fstat64)(descriptor, about)) return -1;
  if (file) about->st_size = file->size;
  return 0;
}

int statx(int base, const char *path, int flags, unsigned mask, struct statx *about) {
  /* First, since Rust probes for this call with null pointers. */
  if (NEXT(statx)(base, path, flags, mask, about)) return -1;
  if (!is_served(path) && (*path || !file_of(base))) return 0;
  LOCKED;
  const char *believed = *path ? look_up(path) : path;
  if (!believed) return stale();
  if (believed != path && NEXT(statx)(base, believed, 0, mask, about)) return -1;
  File *file = file_with(about->stx_ino);
  if (file) about->stx_size = file->size;
  return 0;
}

/* A rank knows of its own renames at once. */
int rename(const char *from, const char *to) {
  if (!is_served(to)) return NEXT(rename)(from, to);
  LOCKED;
  write_back_late();
  forget_name(to);
  return NEXT(rename)(from, to);
}

/* Other names for the same calls, with 64-bit offsets. */
int open(const char *, int, ...) __attribute__((alias("open64")));
int fdatasync(int descriptor) { return file_of(descriptor) ? fsync(descriptor) : NEXT(fdatasync)(descriptor); }
int fstat(int descriptor, struct stat *about) { return fstat64(descriptor, (struct stat64 *)about); }
int ftruncate(int descriptor, off_t size) { return ftruncate64(descriptor, size); }
ssize_t pread(int descriptor, void *bytes, size_t size, off_t at) { return pread64(descriptor, bytes, size, at); }
ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t at) { return pwrite64(descriptor, bytes, size, at); }
