/* What the C files in this folder share. A Fortran string has a length, and blanks where C has a NUL. */
#include <cgns_io.h>
#include <cgnslib.h>
#include <stdlib.h>

/* Zeroed memory. As in Rust, the process ends if there is none, since other ranks would wait for it. */
void *internal_fortran_allocate(size_t count, size_t size);
/* A copy for C, which the caller frees. */
char *internal_fortran_c_text(const char *string, size_t length);
/* Copies as much as fits. */
void internal_fortran_give_message(const char *text, char *string, size_t length);
/* Likewise, and returns a failure of the routine unless all fits. */
int internal_fortran_fit(const char *routine, const char *argument, const char *text, char *string,
                         size_t length);

int internal_parcgns_no_room(const char *routine, const char *cause);
void cgi_error(const char *format, ...);
