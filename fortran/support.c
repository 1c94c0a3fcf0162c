/* Converts the arguments of the generated routines. support.f90 declares these for Fortran. */
#include "support.h"

#include <stdio.h>
#include <string.h>

void *internal_fortran_allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (memory) return memory;
  fprintf(stderr, "parcgns: there is no memory for %zu values of %zu bytes\n", count, size);
  abort();
}

static size_t without_blanks(const char *string, size_t length) {
  while (length && string[length - 1] == ' ') length--;
  return length;
}

char *internal_fortran_c_text(const char *string, size_t length) {
  length = without_blanks(string, length);
  return memcpy(internal_fortran_allocate(length + 1, 1), string, length);
}

/* The texts follow the pointers to them, so that one `free` releases all. */
char **internal_fortran_c_texts(const char *strings, size_t length, int count) {
  if (count < 0) count = 0;
  char **texts = internal_fortran_allocate(count, sizeof(char *) + length + 1);
  char *text = (char *)(texts + count);
  for (int n = 0; n < count; n++, strings += length, text += length + 1)
    texts[n] = memcpy(text, strings, without_blanks(strings, length));
  return texts;
}

/* No function has a larger limit for a text than that of a link's path. */
char *internal_fortran_room_for_text(void) {
  return internal_fortran_allocate(CGIO_MAX_LINK_LENGTH + 1, 1);
}

void internal_fortran_give_message(const char *text, char *string, size_t length) {
  size_t used = strnlen(text, length);
  memcpy(string, text, used);
  memset(string + used, ' ', length - used);
}

int internal_fortran_fit(const char *routine, const char *argument, const char *text, char *string,
                         size_t length) {
  internal_fortran_give_message(text, string, length);
  size_t needed = without_blanks(text, strlen(text));
  if (needed <= length) return CG_OK;
  char cause[256];
  snprintf(cause, sizeof cause, "`%s` has %zu characters, but needs %zu for \"%.64s%s\"", argument,
           length, needed, text, needed > 64 ? "..." : "");
  return internal_parcgns_no_room(routine, cause);
}

/* Hands over a result unless the call has failed, and frees it. */
void internal_fortran_give_text(const char *routine, const char *argument, char *text, char *string,
                                size_t length, int *ier) {
  if (*ier == CG_OK) *ier = internal_fortran_fit(routine, argument, text ? text : "", string, length);
  free(text);
}

int internal_fortran_int_at(const int *place) { return *place; }
cgsize_t internal_fortran_cgsize_t_at(const cgsize_t *place) { return *place; }
double internal_fortran_double_at(const double *place) { return *place; }
void internal_fortran_set_int(int *place, int number) { *place = number; }

/* Fortran cannot pass a null array, so it asks for the length of a list by giving no room. */
void *internal_fortran_unless_no_room(void *values, cgsize_t room) { return room ? values : NULL; }
