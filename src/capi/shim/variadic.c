/* The variadic functions, which stable Rust cannot define. They only gather their arguments. */
#include <cgnslib.h>
#include <stdarg.h>
#include <string.h>

int internal_parcgns_go(int file, const int *base, int depth, const char **labels,
                        const int *numbers);

/* One move past the limit is kept, so that it is refused and not cut off. */
static int go(int file, const int *base, va_list moves) {
  const char *labels[CG_MAX_GOTO_DEPTH + 1];
  int numbers[CG_MAX_GOTO_DEPTH + 1], depth = 0;
  while (depth <= CG_MAX_GOTO_DEPTH) {
    const char *label = va_arg(moves, const char *);
    if (!label || !*label || !strcmp(label, "end") || !strcmp(label, "END")) break;
    labels[depth] = label;
    numbers[depth++] = va_arg(moves, int);
  }
  return internal_parcgns_go(file, base, depth, labels, numbers);
}

int cg_goto(int file, int base, ...) {
  va_list moves;
  va_start(moves, base);
  int status = go(file, &base, moves);
  va_end(moves);
  return status;
}

int cg_gorel(int file, ...) {
  va_list moves;
  va_start(moves, file);
  int status = go(file, NULL, moves);
  va_end(moves);
  return status;
}
