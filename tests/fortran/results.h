/* The inputs of the calls in serial.txt and parallel.txt, and the places for their results.
 * results.f90 is the same in Fortran. */
#include <cgns_io.h>
#include <parcgns.h>
#include <pcgnslib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RESULTS = 10, VALUES = 256, UNSET = -77 };

static double doubles[VALUES];
static float floats[VALUES];
static int rank;
#define index_type (sizeof(cgsize_t) == 8 ? LongInteger : Integer)

static int found_int[RESULTS][VALUES], found_void[RESULTS][VALUES] __attribute__((aligned(8)));
static cgsize_t found_cgsize_t[RESULTS][VALUES];
static cglong_t found_cglong_t[RESULTS][VALUES];
static float found_float[RESULTS][VALUES];
static double found_double[RESULTS][VALUES];
static char found_char[RESULTS][5000], *allocated[RESULTS];

static void clear(void) {
  for (int r = 0; r < RESULTS; r++) {
    found_char[r][0] = 0;
    free(allocated[r]);
    allocated[r] = NULL;
    for (int v = 0; v < VALUES; v++)
      found_double[r][v] = found_float[r][v] = found_cglong_t[r][v] = found_cgsize_t[r][v] =
          found_int[r][v] = found_void[r][v] = UNSET;
  }
}

static void begin(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int v = 0; v < VALUES; v++) doubles[v] = floats[v] = v + 1.5;
  clear();
}

static void show_number(const char *function, int result, int value, double number) {
  if (number != UNSET) printf("%s %d %d %.0f\n", function, result + 1, value + 1, 1000 * number);
}

/* The last rank has the least ordinary share, and so it prints. */
static void show(const char *function, int status) {
  if (status) fprintf(stderr, "%s has failed\n", function), cgp_error_exit();
  int ranks;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int r = 0; r < RESULTS && rank == ranks - 1; r++) {
    const char *text = allocated[r] ? allocated[r] : found_char[r];
    /* Fortran cannot tell a text's own trailing blanks from padding. */
    int length = strlen(text);
    while (length && text[length - 1] == ' ') length--;
    if (length) printf("%s %d %.*s\n", function, r + 1, length, text);
    for (int v = 0; v < VALUES; v++) {
      double numbers[] = {found_int[r][v],      found_void[r][v],  found_cgsize_t[r][v],
                          found_cglong_t[r][v], found_float[r][v], found_double[r][v]};
      for (int n = 0; n < 6; n++) show_number(function, r, v, numbers[n]);
    }
  }
  clear();
}
