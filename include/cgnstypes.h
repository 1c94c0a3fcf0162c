/* The integer types of the CGNS interface, as parcgns was built. */
#ifndef CGNSTYPES_H
#define CGNSTYPES_H

#include <inttypes.h>
#include <stdint.h>

/* `make install INDEX_BITS=32` changes this line. */
#define CG_SIZEOF_SIZE 64

#if CG_SIZEOF_SIZE == 64
typedef int64_t cgsize_t;
#define CG_BUILD_64BIT 1
#define CG_SIZE_DATATYPE "I8"
#define CG_SIZE_MAX INT64_MAX
#define PRIdCGSIZE PRId64
#else
typedef int32_t cgsize_t;
#define CG_BUILD_64BIT 0
#define CG_SIZE_DATATYPE "I4"
#define CG_SIZE_MAX INT32_MAX
#define PRIdCGSIZE PRId32
#endif

#define CG_BUILD_HDF5 1
#define CG_BUILD_PARALLEL 1
#define CG_BUILD_LEGACY 0
#define CG_BUILD_SCOPE 0
#define CG_BUILD_BASESCOPE 0
#define CG_BUILD_COMPLEX_C99_EXT 1

#define CG_MAX_INT32 0x7FFFFFFF
#define CG_LONG_T int64_t
#define CG_U_LONG_T uint64_t

typedef int cgerr_t;
typedef int cgint_t;
typedef int cgint_f;
typedef double cgid_t;
typedef CG_LONG_T cglong_t;
typedef CG_U_LONG_T cgulong_t;

#endif
