/* Preloaded, this counts the reductions and scans between MPI_Pcontrol(1) and MPI_Pcontrol(0).
 *
 * parcgns makes its reductions of MPI_Sendrecv calls, one on two ranks, so those count too.
 * Rank 0 prints "reductions COUNT" to standard error.
 */
#include <mpi.h>
#include <stdio.h>

static int reductions;

int MPI_Pcontrol(const int level, ...) {
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (level == 0 && rank == 0) fprintf(stderr, "reductions %d\n", reductions);
  reductions = 0;
  return MPI_SUCCESS;
}

/* Each call has a blocking form, and one that only starts it. */
#define LIST(...) __VA_ARGS__
#define COUNT(blocking, starting, parameters, arguments) \
  int MPI_##blocking(LIST parameters) { \
    reductions++; \
    return PMPI_##blocking(LIST arguments); \
  } \
  int MPI_##starting(LIST parameters, MPI_Request *request) { \
    reductions++; \
    return PMPI_##starting(LIST arguments, request); \
  }
#define COUNT_ROOTLESS(blocking, starting) \
  COUNT(blocking, starting, (const void *from, void *to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm ranks), \
        (from, to, count, type, op, ranks))

COUNT_ROOTLESS(Allreduce, Iallreduce)
COUNT_ROOTLESS(Scan, Iscan)
COUNT_ROOTLESS(Exscan, Iexscan)
COUNT_ROOTLESS(Reduce_scatter_block, Ireduce_scatter_block)
COUNT(Reduce, Ireduce, (const void *from, void *to, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm ranks),
      (from, to, count, type, op, root, ranks))

int MPI_Sendrecv(const void *from, int count, MPI_Datatype type, int receiver, int tag, void *to, int room,
                 MPI_Datatype to_type, int sender, int to_tag, MPI_Comm ranks, MPI_Status *status) {
  reductions++;
  return PMPI_Sendrecv(from, count, type, receiver, tag, to, room, to_type, sender, to_tag, ranks, status);
}
