/* What parcgns adds to the standard interface. Statuses are those of cgnslib.h. */
#ifndef PARCGNS_H
#define PARCGNS_H

#include "cgnslib.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Changes the options of the files that are opened from now on, spelled as in PARCGNS_OPTIONS:
 * "backend=hdf5,stripe_size=16MiB". That variable wins, and only those of rank 0 count. Local. */
int parcgns_set_options(const char *settings);
/* Brings back the default options, including those that cg_configure and cgp_mpi_info set. */
int parcgns_reset_options(void);

/* The items of one rank, from 1 and with both ends included, when `total` are shared out evenly.
 * For a rank that gets none, `last` is one less than `first`. Local. */
int parcgns_even_share(cgsize_t total, int rank, int ranks, cgsize_t *first, cgsize_t *last);

/* Closes a file without committing it, so that the old one stays. Collective. */
int parcgns_abandon(int file);

/* Kinds of failure. They are stable, unlike the wording of messages; more may be added. */
enum {
  PARCGNS_ERROR_NONE,
  PARCGNS_ERROR_NOT_FOUND,
  PARCGNS_ERROR_ALREADY_EXISTS,
  PARCGNS_ERROR_NOT_CGNS,
  PARCGNS_ERROR_DAMAGED,
  PARCGNS_ERROR_BROKEN_LINK,
  PARCGNS_ERROR_INVALID_NODE,
  PARCGNS_ERROR_INVALID_ARGUMENT,
  PARCGNS_ERROR_INVALID_OPTION,
  PARCGNS_ERROR_CONVERSION,
  PARCGNS_ERROR_MISMATCH,
  PARCGNS_ERROR_CHANGED,
  PARCGNS_ERROR_LIMIT,
  PARCGNS_ERROR_UNSUPPORTED,
  PARCGNS_ERROR_IO,
  PARCGNS_ERROR_CHECKSUM,
  PARCGNS_ERROR_INCOMPLETE,
  PARCGNS_ERROR_MISPLACED
};

/* The parts of the last failure. A part that it lacks is "", or -1 for the rank. The texts stay
 * valid until another call fails. */
int parcgns_error_kind(void);
const char *parcgns_error_file(void);
const char *parcgns_error_node(void);
int parcgns_error_rank(void);
const char *parcgns_error_host(void);

#ifdef __cplusplus
}
#endif
#endif
