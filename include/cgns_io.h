/* The limits by which programs size their buffers. parcgns has none of the cgio_ functions. */
#ifndef CGNS_IO_H
#define CGNS_IO_H

#include "cgnstypes.h"

#define CGIO_MAX_DATATYPE_LENGTH 2
#define CGIO_MAX_DIMENSIONS 12
#define CGIO_MAX_NAME_LENGTH 32
#define CGIO_MAX_LABEL_LENGTH 32
#define CGIO_MAX_LINK_DEPTH 100
#define CGIO_MAX_FILE_LENGTH 1024
#define CGIO_MAX_LINK_LENGTH 4096

#endif
