/* The parallel CGNS 4.5 interface, as parcgns provides it.
 *
 * Every function on a file is collective, and gives all ranks the same status and message. A rank
 * with nothing to move passes a range such as 1 to 0, or null data. After
 * cgp_pio_mode(CGP_INDEPENDENT), the functions that only move values are local.
 */
#ifndef PCGNSLIB_H_
#define PCGNSLIB_H_

#include <mpi.h>

#include "cgnslib.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { CGP_INDEPENDENT, CGP_COLLECTIVE } PIOmode_t;

/* Prints the last failure, discards the files that are being written, and aborts the job. */
void cgp_error_exit(void);

/* From here on, scripts/c-interface.py writes the prototypes. */

/* Arrays and point sets at the position. */
int cgp_array_write(const char *name, DataType_t data_type, int axes, const cgsize_t *shape,
    int *array);
int cgp_array_read_data(int array, const cgsize_t *low, const cgsize_t *high, void *values);
int cgp_array_write_data(int array, const cgsize_t *low, const cgsize_t *high, const void *values);
int cgp_array_general_read_data(int array, const cgsize_t *low, const cgsize_t *high,
    DataType_t memory_type, int memory_axes, const cgsize_t *memory_shape,
    const cgsize_t *memory_low, const cgsize_t *memory_high, void *values);
int cgp_array_general_write_data(int array, const cgsize_t *low, const cgsize_t *high,
    DataType_t memory_type, int memory_axes, const cgsize_t *memory_shape,
    const cgsize_t *memory_low, const cgsize_t *memory_high, const void *values);
int cgp_array_multi_read_data(int file, int *numbers, const cgsize_t *low, const cgsize_t *high,
    int count, void **buffers);
int cgp_array_multi_write_data(int file, int *numbers, const cgsize_t *low, const cgsize_t *high,
    int count, const void **buffers);
int cgp_ptlist_read_data(int file, cgsize_t first, cgsize_t last, cgsize_t *points);
int cgp_ptlist_write_data(int file, cgsize_t first, cgsize_t last, const cgsize_t *points);

/* The ranks and the hints of the next parallel file. */
int cgp_mpi_comm(MPI_Comm communicator);
int cgp_mpi_info(MPI_Info info);

/* Grids and their coordinates. */
int cgp_coord_write(int file, int base, int zone, DataType_t data_type, const char *name,
    int *coordinate);
int cgp_coord_read_data(int file, int base, int zone, int coordinate, const cgsize_t *low,
    const cgsize_t *high, void *values);
int cgp_coord_write_data(int file, int base, int zone, int coordinate, const cgsize_t *low,
    const cgsize_t *high, const void *values);
int cgp_coord_general_read_data(int file, int base, int zone, int coordinate, const cgsize_t *low,
    const cgsize_t *high, DataType_t memory_type, int memory_axes, const cgsize_t *memory_shape,
    const cgsize_t *memory_low, const cgsize_t *memory_high, void *values);
int cgp_coord_general_write_data(int file, int base, int zone, int coordinate, const cgsize_t *low,
    const cgsize_t *high, DataType_t memory_type, int memory_axes, const cgsize_t *memory_shape,
    const cgsize_t *memory_low, const cgsize_t *memory_high, const void *values);
int cgp_coord_multi_read_data(int file, int base, int zone, int *coordinates, const cgsize_t *low,
    const cgsize_t *high, int count, void **buffers);
int cgp_coord_multi_write_data(int file, int base, int zone, int *coordinates, const cgsize_t *low,
    const cgsize_t *high, int count, const void **buffers);

/* Opening, closing and recognising files. */
int cgp_open(const char *path, int mode, int *file);
int cgp_close(int file);

/* Particle zones, with their coordinates and solutions. */
int cgp_particle_coord_write(int file, int base, int particles, DataType_t data_type,
    const char *name, int *coordinate);
int cgp_particle_coord_read_data(int file, int base, int particles, int coordinate,
    const cgsize_t *low, const cgsize_t *high, void *values);
int cgp_particle_coord_write_data(int file, int base, int particles, int coordinate,
    const cgsize_t *low, const cgsize_t *high, const void *values);
int cgp_particle_coord_general_read_data(int file, int base, int particles, int coordinate,
    const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, int memory_axes,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    void *values);
int cgp_particle_coord_general_write_data(int file, int base, int particles, int coordinate,
    const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, int memory_axes,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    const void *values);
int cgp_particle_coord_multi_read_data(int file, int base, int particles, int *coordinates,
    const cgsize_t *low, const cgsize_t *high, int count, void **buffers);
int cgp_particle_coord_multi_write_data(int file, int base, int particles, int *coordinates,
    const cgsize_t *low, const cgsize_t *high, int count, const void **buffers);
int cgp_particle_field_write(int file, int base, int particles, int solution, DataType_t data_type,
    const char *name, int *field);
int cgp_particle_field_read_data(int file, int base, int particles, int solution, int field,
    const cgsize_t *low, const cgsize_t *high, void *values);
int cgp_particle_field_write_data(int file, int base, int particles, int solution, int field,
    const cgsize_t *low, const cgsize_t *high, const void *values);
int cgp_particle_field_general_read_data(int file, int base, int particles, int solution, int field,
    const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, int memory_axes,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    void *values);
int cgp_particle_field_general_write_data(int file, int base, int particles, int solution,
    int field, const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, int memory_axes,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    const void *values);
int cgp_particle_field_multi_read_data(int file, int base, int particles, int solution, int *fields,
    const cgsize_t *low, const cgsize_t *high, int count, void **buffers);
int cgp_particle_field_multi_write_data(int file, int base, int particles, int solution,
    int *fields, const cgsize_t *low, const cgsize_t *high, int count, const void **buffers);

/* Element sections and their parents. */
int cgp_section_write(int file, int base, int zone, const char *name, ElementType_t element_type,
    cgsize_t first, cgsize_t last, int boundary_count, int *section);
int cgp_poly_section_write(int file, int base, int zone, const char *name,
    ElementType_t element_type, cgsize_t first, cgsize_t last, cgsize_t size, int boundary_count,
    int *section);
int cgp_elements_read_data(int file, int base, int zone, int section, cgsize_t first, cgsize_t last,
    cgsize_t *values);
int cgp_elements_write_data(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, const cgsize_t *values);
int cgp_poly_elements_write_data(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, const cgsize_t *values, const cgsize_t *offsets);
int cgp_poly_elements_read_data_offsets(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, cgsize_t *offsets);
int cgp_poly_elements_read_data_elements(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, const cgsize_t *offsets, cgsize_t *values);
int cgp_parent_data_write(int file, int base, int zone, int section, cgsize_t first, cgsize_t last,
    const cgsize_t *parents);
int cgp_parentelements_write_data(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, cgsize_t *cells);
int cgp_parentelements_read_data(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, cgsize_t *cells);

/* Settings. Those that only tune the buffers of libhdf5 are accepted, and have no effect. */
int cgp_pio_mode(PIOmode_t mode);

/* Flow solutions and their fields. */
int cgp_field_write(int file, int base, int zone, int solution, DataType_t data_type,
    const char *name, int *field);
int cgp_field_read_data(int file, int base, int zone, int solution, int field, const cgsize_t *low,
    const cgsize_t *high, void *values);
int cgp_field_write_data(int file, int base, int zone, int solution, int field, const cgsize_t *low,
    const cgsize_t *high, const void *values);
int cgp_field_general_read_data(int file, int base, int zone, int solution, int field,
    const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, int memory_axes,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    void *values);
int cgp_field_general_write_data(int file, int base, int zone, int solution, int field,
    const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, int memory_axes,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    const void *values);
int cgp_field_multi_read_data(int file, int base, int zone, int solution, int *fields,
    const cgsize_t *low, const cgsize_t *high, int count, void **buffers);
int cgp_field_multi_write_data(int file, int base, int zone, int solution, int *fields,
    const cgsize_t *low, const cgsize_t *high, int count, const void **buffers);

/* End of the prototypes. */

#ifdef __cplusplus
}
#endif
#endif
