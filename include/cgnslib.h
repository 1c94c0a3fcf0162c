/* The CGNS 4.5 interface, as parcgns provides it.
 *
 * A function returns CG_OK, or another status with a message for cg_get_error. Numbers of bases,
 * zones and other nodes count from 1. A buffer for a name has 33 bytes. In a file that cgp_open
 * opened, every function that writes is collective, and every one here that reads is local.
 */
#ifndef CGNSLIB_H
#define CGNSLIB_H

#define CGNS_VERSION 4500
#define CGNS_DOTVERS 4.50
#define CGNS_COMPATVERSION 2540
#define CGNS_COMPATDOTVERS 2.54
/* Lets a program tell this library from others with the same interface. */
#define PARCGNS 1

#include "cgnsenums.h"
#include "cgnstypes.h"

/* Enumerations have no prefix. */
#define CGNS_ENUMV(value) value
#define CGNS_ENUMT(type) type
#define CGNS_ENUMD(value) value
#define CGNS_ENUMF(function) function
#define CGNSDLL

#define CG_Null 0
#define CG_UserDefined 1
#define CG_MAX_GOTO_DEPTH 20

/* Statuses. */
#define CG_OK 0
#define CG_ERROR 1
#define CG_NODE_NOT_FOUND 2
#define CG_INCORRECT_PATH 3
#define CG_NO_INDEX_DIM 4

/* Modes of opening. */
#define CG_MODE_READ 0
#define CG_MODE_WRITE 1
#define CG_MODE_MODIFY 2

/* Containers. ADF is written by one process only, and ADF2 not at all. */
#define CG_FILE_NONE 0
#define CG_FILE_ADF 1
#define CG_FILE_HDF5 2
#define CG_FILE_ADF2 3

/* Settings of cg_configure that take effect. */
#define CG_CONFIG_ERROR 1
#define CG_CONFIG_SET_PATH 3
#define CG_CONFIG_ADD_PATH 4
#define CG_CONFIG_FILE_TYPE 5
#define CG_CONFIG_RIND_INDEX 6
#define CG_CONFIG_RIND_ZERO (void *)0
#define CG_CONFIG_RIND_CORE (void *)1
#define CG_CONFIG_HDF5_COMPRESS 201
#define CG_CONFIG_HDF5_MPI_COMM 202
#define CG_CONFIG_HDF5_ALIGNMENT 206
#define CG_CONFIG_RESET 1000
#define CG_CONFIG_RESET_HDF5 1
#define CG_CONFIG_HDF5_DISKLESS 203
#define CG_CONFIG_HDF5_DISKLESS_WRITE 205

/* Settings that it accepts, and that have no effect. */
#define CG_CONFIG_COMPRESS 2
#define CG_CONFIG_HDF5_DISKLESS_INCR 204
#define CG_CONFIG_HDF5_MD_BLOCK_SIZE 207
#define CG_CONFIG_HDF5_BUFFER 208
#define CG_CONFIG_HDF5_SIEVE_BUF_SIZE 209
#define CG_CONFIG_HDF5_ELINK_CACHE_SIZE 210

/* HDF5's layouts. */
#define CG_CONTIGUOUS 0
#define CG_COMPACT 1
#define CG_CHUNKED 2

#ifdef __cplusplus
extern "C" {
#endif

/* The last failure's message, of under 2,048 bytes. It stays valid until another call fails. */
const char *cg_get_error(void);
void cg_error_print(void);
/* Prints the message, discards the files that are being written, and exits with 1. */
void cg_error_exit(void);

/* Each move is a label with a number, or a name with 0. NULL or "end" follows the last. */
int cg_goto(int file, int base, ...);
int cg_gorel(int file, ...);
/* Likewise, with a pointer to each number, as Fortran passes it. */
int cg_goto_f08(int file, int base, ...);
int cg_gorel_f08(int file, ...);

const char *cg_get_name(int count, const char **names, int value);

/* From here on, scripts/c-interface.py writes the prototypes. */

/* What the node at the position can carry: descriptors, user data, its location and the like. */
int cg_ndescriptors(int *count);
int cg_descriptor_read(int number, char *name, char **text);
int cg_descriptor_write(const char *name, const char *text);
int cg_nuser_data(int *count);
int cg_user_data_read(int number, char *name);
int cg_user_data_write(const char *name);
int cg_nintegrals(int *count);
int cg_integral_read(int number, char *name);
int cg_integral_write(const char *name);
int cg_gridlocation_read(GridLocation_t *location);
int cg_gridlocation_write(GridLocation_t location);
int cg_rind_read(int *layers);
int cg_rind_write(const int *layers);
int cg_ordinal_read(int *ordinal);
int cg_ordinal_write(int ordinal);
int cg_state_read(char **description);
int cg_state_write(const char *description);
int cg_convergence_read(int *iterations, char **norms);
int cg_convergence_write(int iterations, const char *norms);

/* Arrays and point sets at the position. */
int cg_narrays(int *count);
int cg_array_info(int array, char *name, DataType_t *data_type, int *axes, cgsize_t *shape);
int cg_array_read(int array, void *values);
int cg_array_read_as(int array, DataType_t data_type, void *values);
int cg_array_general_read(int array, const cgsize_t *low, const cgsize_t *high,
    DataType_t memory_type, int memory_axes, const cgsize_t *memory_shape,
    const cgsize_t *memory_low, const cgsize_t *memory_high, void *values);
int cg_array_write(const char *name, DataType_t data_type, int axes, const cgsize_t *shape,
    const void *values);
int cg_array_general_write(const char *name, DataType_t data_type, int axes, const cgsize_t *shape,
    const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, int memory_axes,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    const void *values);
int cg_ptset_info(PointSetType_t *kind, cgsize_t *count);
int cg_ptset_read(cgsize_t *points);
int cg_ptset_write(PointSetType_t kind, cgsize_t count, const cgsize_t *points);

/* Boundary conditions, with their data sets and properties. */
int cg_nbocos(int file, int base, int zone, int *count);
int cg_boco_info(int file, int base, int zone, int boundary, char *name, BCType_t *kind,
    PointSetType_t *set_kind, cgsize_t *count, int *normal_index, cgsize_t *normal_values,
    DataType_t *normal_type, int *data_sets);
int cg_boco_read(int file, int base, int zone, int boundary, cgsize_t *points, void *normal_list);
int cg_boco_write(int file, int base, int zone, const char *name, BCType_t kind,
    PointSetType_t set_kind, cgsize_t count, const cgsize_t *points, int *boundary);
int cg_boco_normal_write(int file, int base, int zone, int boundary, const int *normal_index,
    int has_list, DataType_t normal_type, const void *normal_list);
int cg_boco_gridlocation_read(int file, int base, int zone, int boundary, GridLocation_t *location);
int cg_boco_gridlocation_write(int file, int base, int zone, int boundary, GridLocation_t location);
int cg_dataset_read(int file, int base, int zone, int boundary, int data_set, char *name,
    BCType_t *kind, int *has_dirichlet, int *has_neumann);
int cg_dataset_write(int file, int base, int zone, int boundary, const char *name, BCType_t kind,
    int *data_set);
int cg_bcdata_write(int file, int base, int zone, int boundary, int data_set, BCDataType_t kind);
int cg_bcdataset_info(int *count);
int cg_bcdataset_read(int data_set, char *name, BCType_t *kind, int *has_dirichlet,
    int *has_neumann);
int cg_bcdataset_write(const char *name, BCType_t kind, BCDataType_t data_kind);
int cg_bc_wallfunction_read(int file, int base, int zone, int boundary, WallFunctionType_t *kind);
int cg_bc_wallfunction_write(int file, int base, int zone, int boundary, WallFunctionType_t kind);
int cg_bc_area_read(int file, int base, int zone, int boundary, AreaType_t *kind, float *size,
    char *region);
int cg_bc_area_write(int file, int base, int zone, int boundary, AreaType_t kind, float size,
    const char *region);

/* Interfaces between zones. */
int cg_nzconns(int file, int base, int zone, int *count);
int cg_zconn_read(int file, int base, int zone, int holder, char *name);
int cg_zconn_write(int file, int base, int zone, const char *name, int *holder);
int cg_zconn_get(int file, int base, int zone, int *holder);
int cg_zconn_set(int file, int base, int zone, int holder);
int cg_n1to1(int file, int base, int zone, int *count);
int cg_1to1_read(int file, int base, int zone, int connection, char *name, char *donor,
    cgsize_t *range, cgsize_t *donor_range, int *transform);
int cg_1to1_write(int file, int base, int zone, const char *name, const char *donor,
    const cgsize_t *range, const cgsize_t *donor_range, const int *transform, int *connection);
int cg_n1to1_global(int file, int base, int *count);
int cg_1to1_read_global(int file, int base, char **names, char **zones, char **donors,
    cgsize_t **ranges, cgsize_t **donor_ranges, int **transforms);
int cg_nconns(int file, int base, int zone, int *count);
int cg_conn_info(int file, int base, int zone, int connection, char *name, GridLocation_t *location,
    GridConnectivityType_t *kind, PointSetType_t *set_kind, cgsize_t *count, char *donor,
    ZoneType_t *donor_kind, PointSetType_t *donor_set_kind, DataType_t *donor_type,
    cgsize_t *donor_count);
int cg_conn_read(int file, int base, int zone, int connection, cgsize_t *points,
    DataType_t donor_type, cgsize_t *donor_points);
int cg_conn_read_short(int file, int base, int zone, int connection, cgsize_t *points);
int cg_conn_write(int file, int base, int zone, const char *name, GridLocation_t location,
    GridConnectivityType_t kind, PointSetType_t set_kind, cgsize_t count, const cgsize_t *points,
    const char *donor, ZoneType_t donor_kind, PointSetType_t donor_set_kind, DataType_t donor_type,
    cgsize_t donor_count, const cgsize_t *donor_points, int *connection);
int cg_conn_write_short(int file, int base, int zone, const char *name, GridLocation_t location,
    GridConnectivityType_t kind, PointSetType_t set_kind, cgsize_t count, const cgsize_t *points,
    const char *donor, int *connection);
int cg_conn_periodic_read(int file, int base, int zone, int connection, float *center, float *angle,
    float *translation);
int cg_conn_periodic_write(int file, int base, int zone, int connection, const float *center,
    const float *angle, const float *translation);
int cg_conn_average_read(int file, int base, int zone, int connection,
    AverageInterfaceType_t *kind);
int cg_conn_average_write(int file, int base, int zone, int connection,
    AverageInterfaceType_t kind);
int cg_1to1_periodic_read(int file, int base, int zone, int connection, float *center, float *angle,
    float *translation);
int cg_1to1_periodic_write(int file, int base, int zone, int connection, const float *center,
    const float *angle, const float *translation);
int cg_1to1_average_read(int file, int base, int zone, int connection,
    AverageInterfaceType_t *kind);
int cg_1to1_average_write(int file, int base, int zone, int connection,
    AverageInterfaceType_t kind);

/* Grids and their coordinates. */
int cg_ngrids(int file, int base, int zone, int *count);
int cg_grid_read(int file, int base, int zone, int grid, char *name);
int cg_grid_write(int file, int base, int zone, const char *name, int *grid);
int cg_grid_bounding_box_read(int file, int base, int zone, int grid, DataType_t data_type,
    void *corners);
int cg_grid_bounding_box_write(int file, int base, int zone, int grid, DataType_t data_type,
    void *corners);
int cg_ncoords(int file, int base, int zone, int *count);
int cg_coord_info(int file, int base, int zone, int coordinate, DataType_t *data_type, char *name);
int cg_coord_read(int file, int base, int zone, const char *name, DataType_t data_type,
    const cgsize_t *low, const cgsize_t *high, void *values);
int cg_coord_general_read(int file, int base, int zone, const char *name, const cgsize_t *low,
    const cgsize_t *high, DataType_t memory_type, int memory_axes, const cgsize_t *memory_shape,
    const cgsize_t *memory_low, const cgsize_t *memory_high, void *values);
int cg_coord_write(int file, int base, int zone, DataType_t data_type, const char *name,
    const void *values, int *coordinate);
int cg_coord_partial_write(int file, int base, int zone, DataType_t data_type, const char *name,
    const cgsize_t *low, const cgsize_t *high, const void *values, int *coordinate);
int cg_coord_general_write(int file, int base, int zone, const char *name, DataType_t data_type,
    const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, int memory_axes,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    const void *values, int *coordinate);

/* Equation sets and their models, gravity, axisymmetry and rotating coordinates. */
int cg_equationset_read(int *dimension, int *has_governing, int *has_gas, int *has_viscosity,
    int *has_conductivity, int *has_closure, int *has_turbulence);
int cg_equationset_chemistry_read(int *has_relaxation, int *has_kinetics);
int cg_equationset_elecmagn_read(int *has_electric, int *has_magnetic, int *has_conductivity);
int cg_equationset_write(int dimension);
int cg_particle_equationset_read(int *dimension, int *has_governing, int *has_collision,
    int *has_breakup, int *has_force, int *has_wall_interaction, int *has_phase_change);
int cg_particle_equationset_write(int dimension);
int cg_governing_read(GoverningEquationsType_t *kind);
int cg_governing_write(GoverningEquationsType_t kind);
int cg_particle_governing_read(ParticleGoverningEquationsType_t *kind);
int cg_particle_governing_write(ParticleGoverningEquationsType_t kind);
int cg_diffusion_read(int *terms);
int cg_diffusion_write(const int *terms);
int cg_model_read(const char *label, ModelType_t *kind);
int cg_model_write(const char *label, ModelType_t kind);
int cg_particle_model_read(const char *label, ParticleModelType_t *kind);
int cg_particle_model_write(const char *label, ParticleModelType_t kind);
int cg_gravity_read(int file, int base, float *vector);
int cg_gravity_write(int file, int base, const float *vector);
int cg_axisym_read(int file, int base, float *point, float *axis);
int cg_axisym_write(int file, int base, const float *point, const float *axis);
int cg_rotating_read(float *rate, float *center);
int cg_rotating_write(const float *rate, const float *center);

/* Families, by number under a base or at the position, and the names that refer to them. */
int cg_nfamilies(int file, int base, int *count);
int cg_family_read(int file, int base, int family, char *name, int *conditions, int *geometries);
int cg_family_write(int file, int base, const char *path, int *family);
int cg_nfamily_names(int file, int base, int family, int *count);
int cg_family_name_read(int file, int base, int family, int number, char *name, char *other);
int cg_family_name_write(int file, int base, int family, const char *name, const char *other);
int cg_fambc_read(int file, int base, int family, int condition, char *name, BCType_t *kind);
int cg_fambc_write(int file, int base, int family, const char *name, BCType_t kind, int *condition);
int cg_geo_read(int file, int base, int family, int geometry, char *name, char **path, char *format,
    int *parts);
int cg_geo_write(int file, int base, int family, const char *name, const char *path,
    const char *format, int *geometry);
int cg_part_read(int file, int base, int family, int geometry, int part, char *name);
int cg_part_write(int file, int base, int family, int geometry, const char *name, int *part);
int cg_node_nfamilies(int *count);
int cg_node_family_read(int family, char *name, int *conditions, int *geometries);
int cg_node_family_write(const char *name, int *family);
int cg_node_nfamily_names(int *count);
int cg_node_family_name_read(int number, char *name, char *other);
int cg_node_family_name_write(const char *name, const char *other);
int cg_node_fambc_read(int condition, char *name, BCType_t *kind);
int cg_node_fambc_write(const char *name, BCType_t kind, int *condition);
int cg_node_geo_read(int geometry, char *name, char **path, char *format, int *parts);
int cg_node_geo_write(const char *name, const char *path, const char *format, int *geometry);
int cg_node_part_read(int geometry, int part, char *name);
int cg_node_part_write(int geometry, const char *name, int *part);
int cg_famname_read(char *family);
int cg_famname_write(const char *family);
int cg_nmultifam(int *count);
int cg_multifam_read(int number, char *name, char *family);
int cg_multifam_write(const char *name, const char *family);

/* Opening, closing and recognising files. */
int cg_is_cgns(const char *path, int *file_type_out);
int cg_open(const char *path, int mode, int *file);
int cg_close(int file);
int cg_save_as(int file, const char *path, int file_type, int follow_links);
int cg_version(int file, float *version);
int cg_get_file_type(int file, int *file_type_out);
int cg_precision(int file, int *bits);
int cg_free(void *memory);

/* Overset holes. */
int cg_nholes(int file, int base, int zone, int *count);
int cg_hole_info(int file, int base, int zone, int hole, char *name, GridLocation_t *location,
    PointSetType_t *kind, int *sets, cgsize_t *count);
int cg_hole_read(int file, int base, int zone, int hole, cgsize_t *points);
int cg_hole_write(int file, int base, int zone, const char *name, GridLocation_t location,
    PointSetType_t kind, int sets, cgsize_t count, const cgsize_t *points, int *hole);

/* The ids by which the functions of cgns_io.h reach the same nodes. */
int cg_get_cgio(int file, int *cgio);
int cg_root_id(int file, double *id);
int cg_base_id(int file, int base, double *id);
int cg_zone_id(int file, int base, int zone, double *id);
int cg_coord_id(int file, int base, int zone, int coordinate, double *id);
int cg_sol_id(int file, int base, int zone, int solution, double *id);
int cg_field_id(int file, int base, int zone, int solution, int field, double *id);
int cg_hole_id(int file, int base, int zone, int hole, double *id);
int cg_conn_id(int file, int base, int zone, int connection, double *id);
int cg_1to1_id(int file, int base, int zone, int connection, double *id);
int cg_boco_id(int file, int base, int zone, int boundary, double *id);
int cg_particle_id(int file, int base, int particles, double *id);
int cg_particle_coord_id(int file, int base, int particles, int coordinate, double *id);
int cg_particle_sol_id(int file, int base, int particles, int solution, double *id);
int cg_particle_field_id(int file, int base, int particles, int solution, int field, double *id);

/* Choosing the position, and the links and nodes there. */
int cg_golist(int file, int base, int depth, char **labels, int *numbers);
int cg_gopath(int file, const char *path);
int cg_where(int *file, int *base, int *depth, char **labels, int *numbers);
int cg_is_link(int *path_length);
int cg_link_read(char **file_name, char **path);
int cg_link_write(const char *name, const char *file_name, const char *path);
int cg_delete_node(const char *name);

/* Particle zones, with their coordinates and solutions. */
int cg_nparticle_zones(int file, int base, int *count);
int cg_particle_read(int file, int base, int particles, char *name, cgsize_t *size);
int cg_particle_write(int file, int base, const char *name, cgsize_t size, int *particles);
int cg_particle_ncoord_nodes(int file, int base, int particles, int *count);
int cg_particle_coord_node_read(int file, int base, int particles, int grid, char *name);
int cg_particle_coord_node_write(int file, int base, int particles, const char *name, int *grid);
int cg_particle_bounding_box_read(int file, int base, int particles, int grid, DataType_t data_type,
    void *corners);
int cg_particle_bounding_box_write(int file, int base, int particles, int grid,
    DataType_t data_type, void *corners);
int cg_particle_ncoords(int file, int base, int particles, int *count);
int cg_particle_coord_info(int file, int base, int particles, int coordinate, DataType_t *data_type,
    char *name);
int cg_particle_coord_read(int file, int base, int particles, const char *name,
    DataType_t data_type, const cgsize_t *low, const cgsize_t *high, void *values);
int cg_particle_coord_general_read(int file, int base, int particles, const char *name,
    const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, const cgsize_t *memory_shape,
    const cgsize_t *memory_low, const cgsize_t *memory_high, void *values);
int cg_particle_coord_write(int file, int base, int particles, DataType_t data_type,
    const char *name, const void *values, int *coordinate);
int cg_particle_coord_partial_write(int file, int base, int particles, DataType_t data_type,
    const char *name, const cgsize_t *low, const cgsize_t *high, const void *values,
    int *coordinate);
int cg_particle_coord_general_write(int file, int base, int particles, const char *name,
    DataType_t data_type, const cgsize_t *low, const cgsize_t *high, DataType_t memory_type,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    const void *values, int *coordinate);
int cg_particle_nsols(int file, int base, int particles, int *count);
int cg_particle_sol_info(int file, int base, int particles, int solution, char *name);
int cg_particle_sol_write(int file, int base, int particles, const char *name, int *solution);
int cg_particle_sol_size(int file, int base, int particles, int solution, cgsize_t *size);
int cg_particle_sol_ptset_info(int file, int base, int particles, int solution,
    PointSetType_t *kind, cgsize_t *count);
int cg_particle_sol_ptset_read(int file, int base, int particles, int solution, cgsize_t *points);
int cg_particle_sol_ptset_write(int file, int base, int particles, const char *name,
    PointSetType_t kind, cgsize_t count, const cgsize_t *points, int *solution);
int cg_particle_nfields(int file, int base, int particles, int solution, int *count);
int cg_particle_field_info(int file, int base, int particles, int solution, int field,
    DataType_t *data_type, char *name);
int cg_particle_field_read(int file, int base, int particles, int solution, const char *name,
    DataType_t data_type, const cgsize_t *low, const cgsize_t *high, void *values);
int cg_particle_field_general_read(int file, int base, int particles, int solution,
    const char *name, const cgsize_t *low, const cgsize_t *high, DataType_t memory_type,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    void *values);
int cg_particle_field_write(int file, int base, int particles, int solution, DataType_t data_type,
    const char *name, const void *values, int *field);
int cg_particle_field_partial_write(int file, int base, int particles, int solution,
    DataType_t data_type, const char *name, const cgsize_t *low, const cgsize_t *high,
    const void *values, int *field);
int cg_particle_field_general_write(int file, int base, int particles, int solution,
    const char *name, DataType_t data_type, const cgsize_t *low, const cgsize_t *high,
    DataType_t memory_type, const cgsize_t *memory_shape, const cgsize_t *memory_low,
    const cgsize_t *memory_high, const void *values, int *field);

/* Discrete data and subregions. */
int cg_ndiscrete(int file, int base, int zone, int *count);
int cg_discrete_read(int file, int base, int zone, int data, char *name);
int cg_discrete_write(int file, int base, int zone, const char *name, int *data);
int cg_discrete_size(int file, int base, int zone, int data, int *axes, cgsize_t *shape);
int cg_discrete_ptset_info(int file, int base, int zone, int data, PointSetType_t *kind,
    cgsize_t *count);
int cg_discrete_ptset_read(int file, int base, int zone, int data, cgsize_t *points);
int cg_discrete_ptset_write(int file, int base, int zone, const char *name, GridLocation_t location,
    PointSetType_t kind, cgsize_t count, const cgsize_t *points, int *data);
int cg_nsubregs(int file, int base, int zone, int *count);
int cg_subreg_info(int file, int base, int zone, int subregion, char *name, int *dimension,
    GridLocation_t *location, PointSetType_t *kind, cgsize_t *count, int *boundary_name_length,
    int *connection_name_length);
int cg_subreg_ptset_read(int file, int base, int zone, int subregion, cgsize_t *points);
int cg_subreg_bcname_read(int file, int base, int zone, int subregion, char *name);
int cg_subreg_gcname_read(int file, int base, int zone, int subregion, char *name);
int cg_subreg_ptset_write(int file, int base, int zone, const char *name, int dimension,
    GridLocation_t location, PointSetType_t kind, cgsize_t count, const cgsize_t *points,
    int *subregion);
int cg_subreg_bcname_write(int file, int base, int zone, const char *name, int dimension,
    const char *boundary, int *subregion);
int cg_subreg_gcname_write(int file, int base, int zone, const char *name, int dimension,
    const char *connection, int *subregion);

/* Element sections and their parents. */
int cg_npe(ElementType_t element_type, int *count);
int cg_nsections(int file, int base, int zone, int *count);
int cg_section_read(int file, int base, int zone, int section, char *name,
    ElementType_t *element_type, cgsize_t *first, cgsize_t *last, int *boundary_count,
    int *has_parents);
int cg_ElementDataSize(int file, int base, int zone, int section, cgsize_t *size);
int cg_ElementPartialSize(int file, int base, int zone, int section, cgsize_t first, cgsize_t last,
    cgsize_t *size);
int cg_elements_read(int file, int base, int zone, int section, cgsize_t *values,
    cgsize_t *parents);
int cg_poly_elements_read(int file, int base, int zone, int section, cgsize_t *values,
    cgsize_t *offsets, cgsize_t *parents);
int cg_elements_partial_read(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, cgsize_t *values, cgsize_t *parents);
int cg_poly_elements_partial_read(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, cgsize_t *values, cgsize_t *offsets, cgsize_t *parents);
int cg_elements_general_read(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, DataType_t memory_type, void *values);
int cg_poly_elements_general_read(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, DataType_t memory_type, void *values, void *offsets);
int cg_parent_elements_general_read(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, DataType_t memory_type, void *cells);
int cg_parent_elements_position_general_read(int file, int base, int zone, int section,
    cgsize_t first, cgsize_t last, DataType_t memory_type, void *faces);
int cg_section_write(int file, int base, int zone, const char *name, ElementType_t element_type,
    cgsize_t first, cgsize_t last, int boundary_count, const cgsize_t *values, int *section);
int cg_poly_section_write(int file, int base, int zone, const char *name,
    ElementType_t element_type, cgsize_t first, cgsize_t last, int boundary_count,
    const cgsize_t *values, const cgsize_t *offsets, int *section);
int cg_section_general_write(int file, int base, int zone, const char *name,
    ElementType_t element_type, DataType_t data_type, cgsize_t first, cgsize_t last, cgsize_t size,
    int boundary_count, int *section);
int cg_section_initialize(int file, int base, int zone, int section);
int cg_section_partial_write(int file, int base, int zone, const char *name,
    ElementType_t element_type, cgsize_t first, cgsize_t last, int boundary_count, int *section);
int cg_elements_partial_write(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, const cgsize_t *values);
int cg_elements_general_write(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, DataType_t memory_type, const void *values);
int cg_poly_elements_partial_write(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, const cgsize_t *values, const cgsize_t *offsets);
int cg_poly_elements_general_write(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, DataType_t memory_type, const void *values, const void *offsets);
int cg_parent_data_write(int file, int base, int zone, int section, const cgsize_t *parents);
int cg_parent_data_partial_write(int file, int base, int zone, int section, cgsize_t first,
    cgsize_t last, const cgsize_t *parents);

/* Settings. Those that only tune the buffers of libhdf5 are accepted, and have no effect. */
int cg_configure(int what, void *value);
int cg_error_handler(void (*handler)(int, char *));
int cg_set_file_type(int file_type);
int cg_set_compress(int compress);
int cg_get_compress(int *compress);
int cg_set_path(const char *folders);
int cg_add_path(const char *folders);

/* Flow solutions and their fields. */
int cg_nsols(int file, int base, int zone, int *count);
int cg_sol_info(int file, int base, int zone, int solution, char *name, GridLocation_t *location);
int cg_sol_write(int file, int base, int zone, const char *name, GridLocation_t location,
    int *solution);
int cg_sol_size(int file, int base, int zone, int solution, int *axes, cgsize_t *shape);
int cg_sol_ptset_info(int file, int base, int zone, int solution, PointSetType_t *kind,
    cgsize_t *count);
int cg_sol_ptset_read(int file, int base, int zone, int solution, cgsize_t *points);
int cg_sol_ptset_write(int file, int base, int zone, const char *name, GridLocation_t location,
    PointSetType_t kind, cgsize_t count, const cgsize_t *points, int *solution);
int cg_nfields(int file, int base, int zone, int solution, int *count);
int cg_field_info(int file, int base, int zone, int solution, int field, DataType_t *data_type,
    char *name);
int cg_field_read(int file, int base, int zone, int solution, const char *name,
    DataType_t data_type, const cgsize_t *low, const cgsize_t *high, void *values);
int cg_field_general_read(int file, int base, int zone, int solution, const char *name,
    const cgsize_t *low, const cgsize_t *high, DataType_t memory_type, int memory_axes,
    const cgsize_t *memory_shape, const cgsize_t *memory_low, const cgsize_t *memory_high,
    void *values);
int cg_field_write(int file, int base, int zone, int solution, DataType_t data_type,
    const char *name, const void *values, int *field);
int cg_field_partial_write(int file, int base, int zone, int solution, DataType_t data_type,
    const char *name, const cgsize_t *low, const cgsize_t *high, const void *values, int *field);
int cg_field_general_write(int file, int base, int zone, int solution, const char *name,
    DataType_t data_type, const cgsize_t *low, const cgsize_t *high, DataType_t memory_type,
    int memory_axes, const cgsize_t *memory_shape, const cgsize_t *memory_low,
    const cgsize_t *memory_high, const void *values, int *field);

/* Time steps and moving grids. */
int cg_simulation_type_read(int file, int base, SimulationType_t *kind);
int cg_simulation_type_write(int file, int base, SimulationType_t kind);
int cg_biter_read(int file, int base, char *name, int *steps);
int cg_biter_write(int file, int base, const char *name, int steps);
int cg_ziter_read(int file, int base, int zone, char *name);
int cg_ziter_write(int file, int base, int zone, const char *name);
int cg_piter_read(int file, int base, int particles, char *name);
int cg_piter_write(int file, int base, int particles, const char *name);
int cg_n_rigid_motions(int file, int base, int zone, int *count);
int cg_rigid_motion_read(int file, int base, int zone, int motion, char *name,
    RigidGridMotionType_t *kind);
int cg_rigid_motion_write(int file, int base, int zone, const char *name,
    RigidGridMotionType_t kind, int *motion);
int cg_n_arbitrary_motions(int file, int base, int zone, int *count);
int cg_arbitrary_motion_read(int file, int base, int zone, int motion, char *name,
    ArbitraryGridMotionType_t *kind);
int cg_arbitrary_motion_write(int file, int base, int zone, const char *name,
    ArbitraryGridMotionType_t kind, int *motion);

/* Units, data classes, exponents and conversion factors at the position. */
int cg_dataclass_read(DataClass_t *data_class);
int cg_dataclass_write(DataClass_t data_class);
int cg_nunits(int *count);
int cg_units_read(MassUnits_t *mass, LengthUnits_t *length, TimeUnits_t *time,
    TemperatureUnits_t *temperature, AngleUnits_t *angle);
int cg_unitsfull_read(MassUnits_t *mass, LengthUnits_t *length, TimeUnits_t *time,
    TemperatureUnits_t *temperature, AngleUnits_t *angle, ElectricCurrentUnits_t *current,
    SubstanceAmountUnits_t *amount, LuminousIntensityUnits_t *intensity);
int cg_units_write(MassUnits_t mass, LengthUnits_t length, TimeUnits_t time,
    TemperatureUnits_t temperature, AngleUnits_t angle);
int cg_unitsfull_write(MassUnits_t mass, LengthUnits_t length, TimeUnits_t time,
    TemperatureUnits_t temperature, AngleUnits_t angle, ElectricCurrentUnits_t current,
    SubstanceAmountUnits_t amount, LuminousIntensityUnits_t intensity);
int cg_exponents_info(DataType_t *data_type);
int cg_nexponents(int *count);
int cg_exponents_read(void *exponents);
int cg_expfull_read(void *exponents);
int cg_exponents_write(DataType_t data_type, const void *exponents);
int cg_expfull_write(DataType_t data_type, const void *exponents);
int cg_conversion_info(DataType_t *data_type);
int cg_conversion_read(void *factors);
int cg_conversion_write(DataType_t data_type, const void *factors);

/* Bases and zones. */
int cg_nbases(int file, int *count);
int cg_base_read(int file, int base, char *name, int *cell_dimension, int *physical_dimension);
int cg_cell_dim(int file, int base, int *cell_dimension);
int cg_base_write(int file, const char *name, int cell_dimension, int physical_dimension,
    int *base);
int cg_nzones(int file, int base, int *count);
int cg_zone_read(int file, int base, int zone, char *name, cgsize_t *sizes);
int cg_zone_type(int file, int base, int zone, ZoneType_t *kind);
int cg_index_dim(int file, int base, int zone, int *index_dimension);
int cg_zone_write(int file, int base, const char *name, const cgsize_t *sizes, ZoneType_t kind,
    int *zone);

/* End of the prototypes. */

#ifdef __cplusplus
}
#endif
#endif
