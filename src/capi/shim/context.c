/* libcgns keeps its choice between serial and parallel access here, and Ioss writes into it. In
 * parcgns that choice belongs to each file, so nothing reads this. */
#include <stdint.h>

struct {
  char hdf5_access[64];
  /* Room for a communicator, its size and rank, the hints and the transfer mode of any MPI. */
  int64_t rest[5];
} ctx_cgio = {"NATIVE", {0}};
