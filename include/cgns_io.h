/* A CGNS file as a tree of plain nodes, each with a name, a label and perhaps an array.
 *
 * A function returns CGIO_ERR_NONE, or another status with a message for cgio_error_message. Indices
 * count from 1. A data type is MT, C1, B1, I4, I8, U4, U8, R4, R8, X4 or X8. An id stays valid until
 * its node is removed or its file closed. cg_get_cgio gives the number of a file that is open already.
 */
#ifndef CGNS_IO_H
#define CGNS_IO_H

#include "cgnstypes.h"

#define CGIO_MODE_READ 0
#define CGIO_MODE_WRITE 1
#define CGIO_MODE_MODIFY 2

#define CGIO_FILE_NONE 0
#define CGIO_FILE_ADF 1
#define CGIO_FILE_HDF5 2
#define CGIO_FILE_ADF2 3

#define CGIO_CONTIGUOUS 0
#define CGIO_COMPACT 1
#define CGIO_CHUNKED 2

/* A buffer needs one byte more, for the NUL. */
#define CGIO_MAX_DATATYPE_LENGTH 2
#define CGIO_MAX_NAME_LENGTH 32
#define CGIO_MAX_LABEL_LENGTH 32
#define CGIO_MAX_VERSION_LENGTH 32
#define CGIO_MAX_DATE_LENGTH 32
#define CGIO_MAX_ERROR_LENGTH 80
#define CGIO_MAX_FILE_LENGTH 1024
#define CGIO_MAX_LINK_LENGTH 4096

#define CGIO_MAX_DIMENSIONS 12
#define CGIO_MAX_LINK_DEPTH 100

/* Statuses. A positive one says that a node, or what was asked of it, is at fault. */
#define CGIO_ERR_NONE 0
#define CGIO_ERR_BAD_CGIO -1
#define CGIO_ERR_MALLOC -2
#define CGIO_ERR_FILE_MODE -3
#define CGIO_ERR_FILE_TYPE -4
#define CGIO_ERR_NULL_FILE -5
#define CGIO_ERR_TOO_SMALL -6
#define CGIO_ERR_NOT_FOUND -7
#define CGIO_ERR_NULL_PATH -8
#define CGIO_ERR_NO_MATCH -9
#define CGIO_ERR_FILE_OPEN -10
#define CGIO_ERR_READ_ONLY -11
#define CGIO_ERR_NULL_STRING -12
#define CGIO_ERR_BAD_OPTION -13
#define CGIO_ERR_FILE_RENAME -14
#define CGIO_ERR_TOO_MANY -15
#define CGIO_ERR_DIMENSIONS -16
#define CGIO_ERR_BAD_TYPE -17
#define CGIO_ERR_NOT_HDF5 -18

#ifdef __cplusplus
extern "C" {
#endif

/* The status of this thread's last call. Either pointer may be null. */
void cgio_error_code(int *code, int *file_type);
/* Returns that status. cg_get_error has the whole message, of which this is a short form. */
int cgio_error_message(char *message);
/* Prints the remark and the message, discards the files that are being written, and exits with 255. */
void cgio_error_exit(const char *remark);
/* Has every later failure do that, but exit with this status. 0 turns that off. */
void cgio_error_abort(int exit_status);
/* Closes the files that cgio_open_file has opened, and clears the search path. */
void cgio_cleanup(void);
/* Gives the number of values in a shape. Returns the size of one, or 0 if there is no such type. */
int cgio_compute_data_size(const char *data_type, int axes, const cgsize_t *shape, cglong_t *count);

/* From here on, scripts/c-interface.py writes the prototypes. */

/* Files as plain trees: opening, finding and copying them, and the last error. */
int cgio_is_supported(int file_type);
int cgio_configure(int what, void *value);
int cgio_path_add(const char *folders);
int cgio_path_delete(const char *folders);
int cgio_find_file(const char *linking_file, const char *name, int file_type, int room, char *path);
int cgio_check_file(const char *path, int *file_type);
int cgio_open_file(const char *path, int mode, int file_type, int *file);
int cgio_close_file(int file);
int cgio_flush_to_disk(int file);
int cgio_copy_file(int file, int copy, int follow_links);
int cgio_compress_file(int file, const char *path);
int cgio_library_version(int file, char *version);
int cgio_file_version(int file, char *version, char *created, char *modified);
int cgio_get_root_id(int file, double *id);
int cgio_get_file_type(int file, int *file_type);

/* Plain nodes: their names, labels, children and links. */
int cgio_create_node(int file, double parent, const char *name, double *id);
int cgio_new_node(int file, double parent, const char *name, const char *label,
    const char *data_type, int axes, const cgsize_t *shape, const void *values, double *id);
int cgio_delete_node(int file, double parent, double id);
int cgio_move_node(int file, double parent, double id, double new_parent);
int cgio_set_name(int file, double parent, double id, const char *name);
int cgio_set_label(int file, double id, const char *label);
int cgio_copy_node(int file, double id, int other_file, double copy);
int cgio_release_id(int file, double id);
int cgio_is_link(int file, double id, int *length);
int cgio_link_size(int file, double id, int *file_name_length, int *path_length);
int cgio_get_link(int file, double id, char *file_name, char *path);
int cgio_create_link(int file, double parent, const char *name, const char *file_name,
    const char *path, double *id);
int cgio_number_children(int file, double id, int *count);
int cgio_children_ids(int file, double parent, int start, int most, int *count, double *ids);
int cgio_children_names(int file, double parent, int start, int most, int width, int *count,
    char *names);
int cgio_get_node_id(int file, double parent, const char *path, double *id);
int cgio_get_name(int file, double id, char *name);
int cgio_get_label(int file, double id, char *label);

/* The values of plain nodes. */
int cgio_get_data_type(int file, double id, char *data_type);
int cgio_get_data_size(int file, double id, cglong_t *bytes);
int cgio_get_dimensions(int file, double id, int *axes, cgsize_t *shape);
int cgio_set_dimensions(int file, double id, const char *data_type, int axes,
    const cgsize_t *shape);
int cgio_read_all_data_type(int file, double id, const char *data_type, void *values);
int cgio_read_block_data_type(int file, double id, cgsize_t first, cgsize_t last,
    const char *data_type, void *values);
int cgio_read_data_type(int file, double id, const cgsize_t *first, const cgsize_t *last,
    const cgsize_t *stride, const char *data_type, int memory_axes, const cgsize_t *memory_shape,
    const cgsize_t *memory_first, const cgsize_t *memory_last, const cgsize_t *memory_stride,
    void *values);
int cgio_write_all_data(int file, double id, const void *values);
int cgio_write_all_data_type(int file, double id, const char *data_type, const void *values);
int cgio_write_block_data(int file, double id, cgsize_t first, cgsize_t last, void *values);
int cgio_write_data(int file, double id, const cgsize_t *first, const cgsize_t *last,
    const cgsize_t *stride, int memory_axes, const cgsize_t *memory_shape,
    const cgsize_t *memory_first, const cgsize_t *memory_last, const cgsize_t *memory_stride,
    const void *values);
int cgio_write_data_type(int file, double id, const cgsize_t *first, const cgsize_t *last,
    const cgsize_t *stride, const char *data_type, int memory_axes, const cgsize_t *memory_shape,
    const cgsize_t *memory_first, const cgsize_t *memory_last, const cgsize_t *memory_stride,
    const void *values);
int cgio_check_dimensions(int axes, const cglong_t *shape);
int cgio_copy_dimensions(int axes, const cglong_t *wide_shape, cgsize_t *shape);

/* End of the prototypes. */

#ifdef __cplusplus
}
#endif

#endif
