/* The routines of CGNS 4.5 whose arguments differ from those of C, or that C lacks.
 *
 * Each `internal_NAME` gives the signature of `NAME_f`. A string that has a `_length` beside it comes as
 * Fortran has it.
 */
#include <string.h>

#include "support.h"
#if CG_BUILD_PARALLEL
#include <pcgnslib.h>
#endif

static void exit_on_error(int is_error, char *message) {
  if (is_error) cg_error_exit();
}

void internal_cg_exit_on_error(int exits) { cg_error_handler(exits ? exit_on_error : NULL); }

int internal_cgio_error_message(char *message, size_t message_length) {
  char text[CGIO_MAX_ERROR_LENGTH + 1];
  int status = cgio_error_message(text);
  internal_fortran_give_message(text, message, message_length);
  return status;
}

#if CG_BUILD_PARALLEL
/* MPI ends the job if a handle is converted while it is not running. The library gives an error. */
static int mpi_is_running(void) {
  int has_started, has_ended;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  return has_started && !has_ended;
}

int internal_cgp_mpi_comm(int communicator) {
  MPI_Comm converted = mpi_is_running() ? MPI_Comm_f2c(communicator) : MPI_COMM_NULL;
  if (converted) return cgp_mpi_comm(converted);
  cgi_error("cgp_mpi_comm_f: %d is not the handle of a communicator", communicator);
  return CG_ERROR;
}

int internal_cgp_mpi_info(int info) {
  MPI_Info converted = mpi_is_running() ? MPI_Info_f2c(info) : MPI_INFO_NULL;
  if (converted) return cgp_mpi_info(converted);
  cgi_error("cgp_mpi_info_f: %d is not the handle of an info object", info);
  return CG_ERROR;
}
#endif

/* Fortran gives the c_loc of every value, where C gives a number as it is. */
int internal_cg_configure(int what, void *value) {
  if (what == CG_CONFIG_ERROR || what == CG_CONFIG_SET_PATH || what == CG_CONFIG_ADD_PATH ||
      what == CG_CONFIG_HDF5_ALIGNMENT)
    return cg_configure(what, value);
  if (!value) {
    cgi_error("cg_configure_f: setting %d needs the c_loc of a value, not a null pointer", what);
    return CG_ERROR;
  }
  int number = *(int *)value;
#if CG_BUILD_PARALLEL
  if (what == CG_CONFIG_HDF5_MPI_COMM) return internal_cgp_mpi_comm(number);
#endif
  return cg_configure(what, (void *)(intptr_t)number);
}

/* gfortran 12 may take a c_loc for a c_funloc, so only the setting tells which has come. */
int internal_cg_configure_handler(int what, void (*handler)(int, char *)) {
  return internal_cg_configure(what, (void *)handler);
}

int internal_cg_set_rind_zero(void) {
  return cg_configure(CG_CONFIG_RIND_INDEX, CG_CONFIG_RIND_ZERO);
}

int internal_cg_set_rind_core(void) {
  return cg_configure(CG_CONFIG_RIND_INDEX, CG_CONFIG_RIND_CORE);
}

static int length_of(int status, char *text, int *size) {
  if (status == CG_OK) *size = strlen(text);
  free(text);
  return status;
}

int internal_cg_descriptor_size(int number, int *size) {
  char name[CGIO_MAX_NAME_LENGTH + 1], *text = NULL;
  int status = cg_descriptor_read(number, name, &text);
  return length_of(status, text, size);
}

int internal_cg_state_size(int *size) {
  char *text = NULL;
  int status = cg_state_read(&text);
  return length_of(status, text, size);
}

/* These names have no limit, so C must first say how long they are. */
static int subregion_name(int file, int base, int zone, int subregion, char **name,
                          int (*read)(int, int, int, int, char *)) {
  char own_name[CGIO_MAX_NAME_LENGTH + 1];
  int dimension, of_boundary, of_connection;
  GridLocation_t location;
  PointSetType_t kind;
  cgsize_t count;
  int status = cg_subreg_info(file, base, zone, subregion, own_name, &dimension, &location, &kind,
                              &count, &of_boundary, &of_connection);
  if (status != CG_OK) return status;
  *name = internal_fortran_allocate((size_t)of_boundary + of_connection + 1, 1);
  return read(file, base, zone, subregion, *name);
}

int internal_cg_subreg_bcname_read(int file, int base, int zone, int subregion, char **name) {
  return subregion_name(file, base, zone, subregion, name, cg_subreg_bcname_read);
}

int internal_cg_subreg_gcname_read(int file, int base, int zone, int subregion, char **name) {
  return subregion_name(file, base, zone, subregion, name, cg_subreg_gcname_read);
}

int internal_cg_hole_info(int file, int base, int zone, int hole, char *name,
                          GridLocation_t *location, PointSetType_t *kind, cgsize_t *sets,
                          cgsize_t *count) {
  int narrow;
  int status = cg_hole_info(file, base, zone, hole, name, location, kind, &narrow, count);
  if (status == CG_OK) *sets = narrow;
  return status;
}

/* CGNS 4.5 documents the index as an integer, but reads it as a cgsize_t. So programs pass either. */
int internal_cg_boco_normal_write_wide(int file, int base, int zone, int boundary,
                                       const cglong_t *normal_index, int has_list,
                                       DataType_t normal_type, const void *normal_list) {
  int axes, narrow[3] = {0};
  if (cg_index_dim(file, base, zone, &axes) != CG_OK) axes = 0;
  for (int axis = 0; axis < axes && axis < 3; axis++) narrow[axis] = normal_index[axis];
  return cg_boco_normal_write(file, base, zone, boundary, narrow, has_list, normal_type, normal_list);
}

/* Each interface has a column in each array, as long as the base's cell dimension asks. */
int internal_cg_1to1_read_global(int file, int base, char *names, size_t names_length, char *zones,
                                 size_t zones_length, char *donors, size_t donors_length,
                                 cgsize_t *ranges, cgsize_t *donor_ranges, int *transforms) {
  enum { COLUMNS = 6, TEXT_ROOM = 2 * CGIO_MAX_NAME_LENGTH + 2 };
  int count, axes, status = cg_n1to1_global(file, base, &count);
  if (status == CG_OK) status = cg_cell_dim(file, base, &axes);
  if (status != CG_OK) return status;

  struct {
    char name[TEXT_ROOM], zone[TEXT_ROOM], donor[TEXT_ROOM];
    cgsize_t range[6], donor_range[6];
    int transform[3];
  } *found = internal_fortran_allocate(count, sizeof *found);
  void **places = internal_fortran_allocate(count, COLUMNS * sizeof *places), **lists[COLUMNS];
  for (int column = 0; column < COLUMNS; column++) lists[column] = places + (size_t)column * count;
  for (int n = 0; n < count; n++) {
    void *row[COLUMNS] = {found[n].name,  found[n].zone,        found[n].donor,
                          found[n].range, found[n].donor_range, found[n].transform};
    for (int column = 0; column < COLUMNS; column++) lists[column][n] = row[column];
  }
  status = cg_1to1_read_global(file, base, (char **)lists[0], (char **)lists[1], (char **)lists[2],
                               (cgsize_t **)lists[3], (cgsize_t **)lists[4], (int **)lists[5]);

  const char *routine = "cg_1to1_read_global_f";
  if (axes > 3) axes = 3;
  for (size_t n = 0; n < (size_t)count && status == CG_OK; n++) {
    memcpy(ranges + 2 * axes * n, found[n].range, 2 * axes * sizeof *ranges);
    memcpy(donor_ranges + 2 * axes * n, found[n].donor_range, 2 * axes * sizeof *ranges);
    memcpy(transforms + axes * n, found[n].transform, axes * sizeof *transforms);
    status = internal_fortran_fit(routine, "names", found[n].name, names + n * names_length, names_length) ||
             internal_fortran_fit(routine, "zones", found[n].zone, zones + n * zones_length, zones_length) ||
             internal_fortran_fit(routine, "donors", found[n].donor, donors + n * donors_length, donors_length);
  }
  free(places);
  free(found);
  return status;
}

/* Each name takes `width` characters of `names`, with no NUL. */
int internal_cgio_children_names(int file, double parent, int start, int most, int width, int *count,
                                 char *names, size_t names_length) {
  enum { ROOM = CGIO_MAX_NAME_LENGTH + 1 };
  const char *routine = "cgio_children_names_f";
  if (width < 1 || (names_length > 1 && (size_t)width > names_length))
    return internal_parcgns_no_room(routine, "`width` must be from 1 to the length of `names`");
  int children, status = cgio_number_children(file, parent, &children);
  if (status != CGIO_ERR_NONE) return status;
  char *texts = internal_fortran_allocate(most > 0 && most < children ? most : children, ROOM);
  status = cgio_children_names(file, parent, start, most, ROOM, count, texts);
  for (size_t n = 0; status == CGIO_ERR_NONE && n < (size_t)*count; n++)
    status = internal_fortran_fit(routine, "names", texts + n * ROOM, names + n * width, width);
  free(texts);
  return status;
}

int internal_cgio_get_data_size(int file, double id, cgsize_t *bytes) {
  cglong_t wide;
  int status = cgio_get_data_size(file, id, &wide);
  if (status != CGIO_ERR_NONE) return status;
  *bytes = wide;
  if (*bytes == wide) return status;
  return internal_parcgns_no_room("cgio_get_data_size_f", "the size does not fit this build's cgsize_t");
}
