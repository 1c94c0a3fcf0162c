/* How the library was built, under the names that programs for libcgns look for. */
#ifndef CGNSCONFIG_H
#define CGNSCONFIG_H

#include "cgnstypes.h"

#define CG_BUILD_DEBUG 0
#define CG_BUILD_FORTRAN 0

/* A program needs neither the headers nor the libraries of HDF5. */
#define HDF5_INCLUDE_PATH ""
#define HDF5_LIBRARY ""
#define HDF5_NEED_MPI CG_BUILD_PARALLEL
#define HDF5_NEED_SZIP 0
#define HDF5_NEED_ZLIB 0
#define SZIP_LIBRARY ""
#define ZLIB_LIBRARY ""

/* The compiler wrapper of MPI knows these. */
#define MPI_INCLUDE_PATH ""
#define MPI_LIBRARY ""
#define MPI_INC ""
#define MPI_LIBS ""

#endif
