/* Preloaded, this counts the positioned reads of a process, and prints "reads COUNT" to standard error. */
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic int reads;

ssize_t pread(int file, void *bytes, size_t count, off_t offset) {
  reads++;
  return syscall(SYS_pread64, file, bytes, count, offset);
}

ssize_t pread64(int file, void *bytes, size_t count, off64_t offset) { return pread(file, bytes, count, offset); }

__attribute__((destructor)) static void report(void) { fprintf(stderr, "reads %d\n", reads); }
