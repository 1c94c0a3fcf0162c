/* The variadic functions, which stable Rust cannot define. They only gather their arguments. */
#include <cgnslib.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int internal_parcgns_go(int file, const int *base, int depth, const char **labels,
                        const int *numbers);
void internal_parcgns_report(const char *message);

enum passing { BY_VALUE, BY_REFERENCE };

/* One move past the limit is kept, so that it is refused and not cut off. */
static int go(int file, const int *base, enum passing passing, va_list moves) {
  const char *labels[CG_MAX_GOTO_DEPTH + 1];
  int numbers[CG_MAX_GOTO_DEPTH + 1], depth = 0;
  while (depth <= CG_MAX_GOTO_DEPTH) {
    const char *label = va_arg(moves, const char *);
    if (!label || !*label || !strcmp(label, "end") || !strcmp(label, "END")) break;
    labels[depth] = label;
    numbers[depth++] = passing == BY_VALUE ? va_arg(moves, int) : *va_arg(moves, const int *);
  }
  return internal_parcgns_go(file, base, depth, labels, numbers);
}

int cg_goto(int file, int base, ...) {
  va_list moves;
  va_start(moves, base);
  int status = go(file, &base, BY_VALUE, moves);
  va_end(moves);
  return status;
}

int cg_gorel(int file, ...) {
  va_list moves;
  va_start(moves, file);
  int status = go(file, NULL, BY_VALUE, moves);
  va_end(moves);
  return status;
}

int cg_goto_f08(int file, int base, ...) {
  va_list moves;
  va_start(moves, base);
  int status = go(file, &base, BY_REFERENCE, moves);
  va_end(moves);
  return status;
}

int cg_gorel_f08(int file, ...) {
  va_list moves;
  va_start(moves, file);
  int status = go(file, NULL, BY_REFERENCE, moves);
  va_end(moves);
  return status;
}

/* No header declares this, but programs report failures of their own through it. */
void cgi_error(const char *format, ...) {
  char message[2048];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  internal_parcgns_report(message);
}
