/* What the C tests share. A program runs as `PROGRAM serial|parallel [SCENARIO]`, in an empty folder.
 *
 * In a serial run MPI is never started, so that leaks can be detected. Differences from the
 * reference library are under `#ifdef PARCGNS`, so that it can run the rest too.
 */
#include <pcgnslib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef PARCGNS
#include <parcgns.h>
#endif

static int parallel, rank, ranks = 1;
/* Results that a test looks at once. */
static char name[33], other[700], *text __attribute__((unused));
static int number __attribute__((unused));

static inline void fail(int line, const char *what) {
  fprintf(stderr, "rank %d, line %d: %s\n  last error: %s\n", rank, line, what, cg_get_error());
  fflush(NULL);
  _Exit(1);
}

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == CG_OK)
#define SAYS(words) CHECK(strstr(cg_get_error(), words))
#define REFUSED(call, words) (CHECK((call) == CG_ERROR), SAYS(words))
#define IS(found, expected) CHECK(!strcmp(found, expected))
#define HOLDS(found, type, ...) CHECK(!memcmp(found, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))
#define SAME(found, expected) CHECK(!memcmp(found, expected, sizeof(expected)))
#define SIZES(...) ((cgsize_t[]){__VA_ARGS__})
/* Checks a text that the library allocated. */
#define GAVE(expected) (IS(text, expected), OK(cg_free(text)))

static inline void begin(int argc, char **argv) {
  CHECK(argc > 1);
  name[0] = other[0] = 0;
  parallel = !strcmp(argv[1], "parallel");
  if (!parallel) return;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

static inline int end(void) {
  if (parallel) MPI_Finalize();
  if (rank == 0) puts("passed");
  return 0;
}

static inline int open_file(const char *path, int mode) {
  int file;
  OK(parallel ? cgp_open(path, mode, &file) : cg_open(path, mode, &file));
  return file;
}

static inline void close_file(int file) { OK(parallel ? cgp_close(file) : cg_close(file)); }

/* A new file with the base "Base" and the unstructured zone "Zone". */
static inline int new_zone(const char *path, cgsize_t vertices, cgsize_t cells) {
  int file = open_file(path, CG_MODE_WRITE);
  OK(cg_base_write(file, "Base", 3, 3, &number));
  OK(cg_zone_write(file, 1, "Zone", SIZES(vertices, cells, 0), Unstructured, &number));
  return file;
}
