/* cg_goto_f and cg_gorel_f, which take any number of moves. */
#include <stdarg.h>
#include <strings.h>

#include "support.h"

int internal_parcgns_go(int file, const int *base, int depth, char **labels, const int *numbers);

/* One move past the limit is kept, so that it is refused and not cut off. */
enum { MOST_MOVES = CG_MAX_GOTO_DEPTH + 1 };

struct moves {
  int depth;
  char *labels[MOST_MOVES];
  int numbers[MOST_MOVES];
};

struct moves *internal_fortran_no_moves(void) {
  return internal_fortran_allocate(1, sizeof(struct moves));
}

void internal_fortran_add_move(struct moves *moves, const char *label, size_t length,
                               const int *number) {
  moves->labels[moves->depth] = internal_fortran_c_text(label, length);
  moves->numbers[moves->depth++] = number ? *number : 0;
}

/* Makes the moves up to the first `end` or blank, and frees them. */
int internal_fortran_go(struct moves *moves, int file, const int *base) {
  int depth = 0;
  while (depth < moves->depth && *moves->labels[depth] && strcasecmp(moves->labels[depth], "end"))
    depth++;
  int status = internal_parcgns_go(file, base, depth, moves->labels, moves->numbers);
  while (moves->depth) free(moves->labels[--moves->depth]);
  free(moves);
  return status;
}

/* Without an interface, a compiler passes the address of each argument, and then the length of each
 * string. Nothing lies in the lowest 64 KiB, so the first smaller word is the first length. */
static int go_without_interface(int file, const int *base, va_list words) {
  const void *addresses[2 * MOST_MOVES];
  int count = 0;
  size_t length;
  while ((length = va_arg(words, size_t)) >= 65536) {
    if (count < 2 * MOST_MOVES) addresses[count] = (const void *)length;
    count++;
  }
  struct moves *moves = internal_fortran_no_moves();
  for (int n = 0; n < count && n < 2 * MOST_MOVES; n += 2) {
    if (n) length = va_arg(words, size_t);
    internal_fortran_add_move(moves, addresses[n], length, n + 1 < count ? addresses[n + 1] : NULL);
  }
  return internal_fortran_go(moves, file, base);
}

void cg_goto_f_(const int *file, const int *base, int *ier, ...) {
  va_list words;
  va_start(words, ier);
  *ier = go_without_interface(*file, base, words);
  va_end(words);
}

void cg_gorel_f_(const int *file, int *ier, ...) {
  va_list words;
  va_start(words, ier);
  *ier = go_without_interface(*file, NULL, words);
  va_end(words);
}
