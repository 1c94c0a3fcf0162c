/* What parcgns adds to the standard interface. Statuses are those of cgnslib.h. */
#ifndef PARCGNS_H
#define PARCGNS_H

#include <stddef.h>

#include "cgnslib.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Changes the options of the files that are opened from now on, spelled as in PARCGNS_OPTIONS:
 * "backend=hdf5,stripe_size=16MiB". That variable wins, and only those of rank 0 count. Local. */
int parcgns_set_options(const char *settings);
/* Brings back the default options, including those that cg_configure and cgp_mpi_info set. Local. */
int parcgns_reset_options(void);

/* The items of one rank, from 1 and with both ends included, when `total` are shared out evenly.
 * For a rank that gets none, `last` is one less than `first`. Local. */
int parcgns_even_share(cgsize_t total, int rank, int ranks, cgsize_t *first, cgsize_t *last);

/* Closes a file without committing it, so that the old one stays. Collective. */
int parcgns_abandon(int file);

/* Commits what a file has so far, and leaves it open. Whatever happens later, the file keeps this
 * state or a later one. The option commit_steps=on makes this call after each step. Collective. */
int parcgns_publish(int file);

/* With async=on, closing a file returns before the file is published. These wait for all such
 * commits, or set `is_done` to whether all are published, and return the first failure. They are
 * collective over the ranks that closed those files. */
int parcgns_wait(void);
int parcgns_poll(int *is_done);

/* Brings a file to its last whole commit after a kill or a power cut, on the communicator of
 * cgp_mpi_comm, or on this process if MPI is not running. Collective. */
enum { PARCGNS_RECOVERY_UNCHANGED, PARCGNS_RECOVERY_PUBLISHED, PARCGNS_RECOVERY_STEPPED_BACK };
int parcgns_recover(const char *path, int *outcome);

/* A series of checkpoints: the mesh once, and then a step at a time. Each step is a file in the
 * folder NAME.steps, and NAME.cgns links them into one time series. The calls that give a `file`
 * open it as cgp_open does, and cgp_close ends it. All are collective, unless they say otherwise. */

/* Opens or begins a series, on the ranks that parcgns_recover uses. It keeps the last `keep_last`
 * steps, or all if that is 0. */
int parcgns_series_open(const char *path, int keep_last, int *series);
/* Opens the latest whole step for reading, with its mesh. All three results are 0 if there is none. */
int parcgns_series_restart(int series, int *file, double *time, cgsize_t *iteration);
/* Opens the step of this iteration. The later ones are dropped once the next step is published. */
int parcgns_series_restart_from(int series, cgsize_t iteration, int *file, double *time);
/* Opens an empty file for the mesh of all later steps, or has them link to the mesh in `path`. */
int parcgns_series_write_mesh(int series, int *file);
int parcgns_series_link_mesh(int series, const char *path);
/* Opens a file that has the mesh's bases and zones. Add the solutions, and close it to commit the step. */
int parcgns_series_add_step(int series, double time, cgsize_t iteration, int *file);
/* These add a row of `count` named values to the convergence history of a base or a zone, given by
 * its path, or to a probe at three coordinates. The next step stores the rows of rank 0. Local. */
int parcgns_series_add_convergence(int series, const char *owner, int count, const char *const *names,
    const double *values);
int parcgns_series_add_probe_sample(int series, const char *base, const char *probe, const double *position,
    int count, const char *const *names, const double *values);
/* Waits for the last step, and lets other jobs open the series. Close its files first. */
int parcgns_series_close(int series);

/* What all ranks have done with a file so far, as JSON, for cg_free to release. Collective. */
int parcgns_report(int file, char **json);

/* Buffers of values may be in a GPU's memory; sizes, ranges and names may not, and of a mesh's
 * arrays only its fields may. By default the
 * runtimes that the process has loaded are asked about each buffer. */
enum {
  PARCGNS_MEMORY_AUTO,
  PARCGNS_MEMORY_HOST,
  PARCGNS_MEMORY_CUDA,
  PARCGNS_MEMORY_HIP,
  PARCGNS_MEMORY_LEVEL_ZERO
};
/* States where the buffers of all later calls are, until it is called again. Local. */
int parcgns_set_memory(int space);
/* Has `copy` move the buffers of all later calls, until this is called with null or
 * parcgns_set_memory is. It runs on worker threads, and returns 0 once it has finished. Local. */
int parcgns_set_memory_copy(
    int (*copy)(void *to, const void *from, size_t bytes, int to_device, void *context), void *context);
/* States that the buffers of all later calls were allocated in this ze_context_handle_t, until
 * parcgns_set_memory or parcgns_set_memory_copy is called. Local. */
int parcgns_set_level_zero_context(void *context);

/* Distributed meshes: one rank's part of a zone or a base, with its neighbours and boundary conditions.
 *
 * Bases, zones, solutions and fields count from 1, as ever. Everything in a mesh counts from 0:
 * local numbers, ids (positions in the file's order), faces of
 * a cell, boundaries, neighbours and interfaces. What a rank owns comes before its ghosts, except
 * in a structured zone, where local numbers run over a box, i fastest. A mesh outlives its file. */

enum { PARCGNS_PARTITION_HILBERT, PARCGNS_PARTITION_FILE_ORDER };

/* Loads a zone on the ranks of its file. A structured zone is always cut into boxes. Collective. */
int parcgns_mesh_load(int file, int base, int zone, int partition, int ghost_layers, int *mesh);
/* Each rank gives the weights, or the ranks, of `count` cells in file order, after those of the
 * lower ranks. Collective. */
int parcgns_mesh_load_weighted(int file, int base, int zone, cgsize_t count, const double *weights,
    int ghost_layers, int *mesh);
int parcgns_mesh_load_given(int file, int base, int zone, cgsize_t count, const int *ranks,
    int ghost_layers, int *mesh);
/* Loads all zones of a base as one unstructured mesh, joined across their one-to-one interfaces,
 * periodic ones included. Collective. */
int parcgns_mesh_load_base(int file, int base, int partition, int ghost_layers, int *mesh);
/* The same for structured zones, which are cut together into boxes, the subblocks. Each has ghost
 * layers all around, and local numbers run over one subblock after the other. Collective. */
int parcgns_mesh_load_blocks(int file, int base, int ghost_layers, int *mesh);
/* Local. */
int parcgns_mesh_free(int mesh);

/* What parcgns_mesh_size gives. */
enum {
  PARCGNS_CELL_DIMENSION,
  PARCGNS_PHYSICAL_DIMENSION,
  PARCGNS_IS_STRUCTURED,
  PARCGNS_CELLS, /* on this rank, with ghosts */
  PARCGNS_OWNED_CELLS,
  PARCGNS_TOTAL_CELLS,
  PARCGNS_VERTICES,
  PARCGNS_OWNED_VERTICES,
  PARCGNS_TOTAL_VERTICES,
  PARCGNS_BOUNDARIES, /* the same on every rank */
  PARCGNS_NEIGHBOURS,
  PARCGNS_INTERFACES, /* of one structured zone */
  PARCGNS_ZONES,
  PARCGNS_SUBBLOCKS
};

/* What parcgns_mesh_integers gives. */
enum {
  /* Of an unstructured zone. */
  PARCGNS_CELL_TYPES = 100,
  PARCGNS_CELL_OFFSETS,       /* where each cell starts in the next two, and where the last ends */
  PARCGNS_CELL_VERTICES,      /* local numbers */
  PARCGNS_CELL_VERTICES_BY_RANK, /* numbers in which each rank's own vertices follow the last's */
  PARCGNS_CELL_FACE_OFFSETS,  /* likewise for the next */
  PARCGNS_CELL_FACES,         /* for each face of each cell, its size and its corners */
  PARCGNS_CELL_IDS,           /* also if structured, where a ghost beyond a boundary has -1 */
  PARCGNS_CELL_OWNERS,
  PARCGNS_VERTEX_IDS,
  PARCGNS_VERTEX_OWNERS,
  PARCGNS_VERTEX_NUMBERS_BY_RANK,
  PARCGNS_NEIGHBOUR_RANKS,
  PARCGNS_NEIGHBOUR_VERTICES, /* those shared with neighbour `part`, in the same order on both */
  PARCGNS_CELL_ZONES,
  /* Of boundary `part`. */
  PARCGNS_BOUNDARY_FACES = 200, /* a cell and its face, for each */
  PARCGNS_BOUNDARY_SECOND_SIDES, /* 1 for the second cell of a face that has two */
  PARCGNS_BOUNDARY_VERTICES,
  PARCGNS_BOUNDARY_EDGES,     /* two vertices for each */
  PARCGNS_BOUNDARY_CELLS,
  PARCGNS_BOUNDARY_RANGE,     /* if structured, the part of its PointRange that is here, as in the file */
  PARCGNS_BOUNDARY_ELEMENTS,  /* each face's element number in its zone, or 0 */
  PARCGNS_BOUNDARY_ZONE,
  /* Of a structured zone, or of subblock `part`: where a box starts along each axis, and then where it has ended. */
  PARCGNS_OWNED_CELL_BOX = 300,
  PARCGNS_CELL_BOX,
  PARCGNS_OWNED_VERTEX_BOX,
  PARCGNS_VERTEX_BOX,
  PARCGNS_SUBBLOCK_PLACE,     /* its zone, and the local numbers of its first cell and first vertex */
  /* Of interface `part`, as in the file. */
  PARCGNS_INTERFACE_RANGE = 400,
  PARCGNS_INTERFACE_DONOR_RANGE,
  PARCGNS_INTERFACE_TRANSFORM,
  /* Of any mesh. */
  PARCGNS_FACES = 600,        /* five for each face of each own cell: the cell, its face, the cell beyond,
                                 the boundary and the position among its faces; -1 for none */
  PARCGNS_ZONE_FIRST_CELLS,   /* the id of each zone's first cell */
  PARCGNS_PERIODIC_CELLS,     /* the ghosts that lie beyond a periodic boundary */
  PARCGNS_PERIODIC_VERTICES,
  /* After parcgns_mesh_find_topology, of the vertices, edges, faces or cells of the dimension `part`. */
  PARCGNS_ENTITY_CORNER_OFFSETS = 700,
  PARCGNS_ENTITY_CORNERS,     /* numbers of entities of the dimension 0 */
  PARCGNS_ENTITY_SIDE_OFFSETS,
  PARCGNS_ENTITY_SIDES,       /* numbers of entities of the next lower dimension */
  PARCGNS_ENTITY_OWNERS,      /* for each that a lower rank owns: its number, that rank, its number there */
  PARCGNS_ENTITY_MESH_VERTICES /* for each entity of the dimension 0, a local vertex that stands for it */
};

/* What parcgns_mesh_reals gives. */
enum {
  PARCGNS_COORDINATES = 500, /* vertex by vertex */
  PARCGNS_CELL_VOLUMES,
  PARCGNS_BOUNDARY_OUTWARD_NORMALS, /* three for each face of boundary `part`, as long as it is large */
  PARCGNS_BOUNDARY_FACE_CENTROIDS,
  PARCGNS_CELL_CENTROIDS,    /* three for each cell */
  PARCGNS_FACE_NORMALS,      /* three for each of PARCGNS_FACES */
  PARCGNS_FACE_CENTROIDS,
  PARCGNS_CELL_MOTIONS,      /* for each of PARCGNS_PERIODIC_CELLS, a rotation row by row and a translation */
  PARCGNS_VERTEX_MOTIONS
};

/* These set `count` to the number of values, and unless `values` is null copy them; it is an error
 * if they are more than `room`. `part` is 0 where the lists above do not name it. Local. */
int parcgns_mesh_size(int mesh, int what, cgsize_t *size);
int parcgns_mesh_integers(int mesh, int what, int part, cgsize_t room, cgsize_t *count, cgsize_t *values);
int parcgns_mesh_reals(int mesh, int what, int part, cgsize_t room, cgsize_t *count, double *values);

/* Names have room for 33 bytes, and paths for PARCGNS_PATH_ROOM. A section that no condition names
 * has the type BCTypeNull. `location` tells which list the arrays go with: FaceCenter, Vertex,
 * EdgeCenter or CellCenter. An array's path is InwardNormalList, or the like of
 * Set/DirichletData/Temperature. Local. */
#define PARCGNS_PATH_ROOM 661
int parcgns_mesh_boundary(int mesh, int boundary, char *name, CGNS_ENUMT(BCType_t) *kind,
    char *family_path, CGNS_ENUMT(GridLocation_t) *location, int *arrays);
int parcgns_mesh_boundary_array(int mesh, int boundary, int array, char *path, int *components,
    cgsize_t room, cgsize_t *count, double *values);
int parcgns_mesh_interface(int mesh, int interface_number, char *name, char *donor_path);
int parcgns_mesh_zone(int mesh, int zone_number, char *name);
/* If a boundary is an interface that is not joined, what lies beyond it; else "" and the null type. */
int parcgns_mesh_boundary_donor(int mesh, int boundary, char *donor_path,
    CGNS_ENUMT(GridConnectivityType_t) *kind);
/* Finds the faces and edges of an unstructured mesh's own cells, for PARCGNS_ENTITY_*. Collective. */
int parcgns_mesh_find_topology(int mesh);

/* Values are one for each local cell or vertex, as the solution's location says. Reading fills
 * the ghosts; writing creates the field, and takes each value from its owner. Collective. */
int parcgns_mesh_field_read(int mesh, int file, int base, int zone, int solution, const char *name,
    CGNS_ENUMT(DataType_t) data_type, void *values);
int parcgns_mesh_field_write(int mesh, int file, int base, int zone, int solution, const char *name,
    CGNS_ENUMT(DataType_t) data_type, const void *values, int *field);
/* The same in each zone of a mesh, which is found by its name. `fields` are names between commas, and
 * `values` has one of each for each item. Names such as "VelocityX,VelocityY,VelocityZ" are a vector,
 * which is rotated beyond a periodic boundary. Writing adds the solution if need be. Collective. */
int parcgns_mesh_zones_read(int mesh, int file, int base, const char *solution,
    CGNS_ENUMT(GridLocation_t) location, const char *fields, CGNS_ENUMT(DataType_t) data_type, void *values);
int parcgns_mesh_zones_write(int mesh, int file, int base, const char *solution,
    CGNS_ENUMT(GridLocation_t) location, const char *fields, CGNS_ENUMT(DataType_t) data_type,
    const void *values);
/* The same for a value on each entry of a boundary's main list, in a subregion that names the
 * boundary's condition. Writing adds the subregion if need be. Collective. */
int parcgns_mesh_boundary_read(int mesh, int boundary, int file, int base, int zone, const char *region,
    const char *name, CGNS_ENUMT(DataType_t) data_type, void *values);
int parcgns_mesh_boundary_write(int mesh, int boundary, int file, int base, int zone, const char *region,
    const char *name, CGNS_ENUMT(DataType_t) data_type, const void *values);
/* Gives the ghosts at Vertex or CellCenter their owners' `components` values each. Collective. */
int parcgns_mesh_update(int mesh, CGNS_ENUMT(GridLocation_t) location, CGNS_ENUMT(DataType_t) data_type,
    int components, void *values);
/* Also rotates, beyond a periodic boundary, the vectors that start at these components. Collective. */
int parcgns_mesh_update_vectors(int mesh, CGNS_ENUMT(GridLocation_t) location,
    CGNS_ENUMT(DataType_t) data_type, int components, int vector_count, const int *vectors, void *values);
/* An update in two steps, for values in the host's memory. Only neighbours wait for each other, and
 * only the ranks that meet an error get it. Finishing takes the oldest update that is under way. */
int parcgns_mesh_update_start(int mesh, CGNS_ENUMT(GridLocation_t) location,
    CGNS_ENUMT(DataType_t) data_type, int components, const void *values);
int parcgns_mesh_update_finish(int mesh, int vector_count, const int *vectors, void *values);

/* Makes a mesh of a solver's own cells, on the communicator of cgp_mpi_comm, or on this process if
 * MPI is not running. `vertices` are positions in `vertex_ids`; an NFACE_n cell lists each face's
 * size and corners. Cells keep their order, but vertices do not: `local_numbers` gets the number of
 * each given vertex, and values on vertices must be put in that order. Collective. */
int parcgns_mesh_create(int cell_dimension, int physical_dimension, cgsize_t cell_count,
    const CGNS_ENUMT(ElementType_t) *types, const cgsize_t *offsets, const cgsize_t *vertices,
    const cgsize_t *cell_ids, cgsize_t vertex_count, const cgsize_t *vertex_ids,
    const double *coordinates, cgsize_t *local_numbers, int *mesh);
/* The `count` values are those of PARCGNS_BOUNDARY_FACES at FaceCenter, and likewise at Vertex,
 * EdgeCenter and CellCenter. `family` may be null. Collective. */
int parcgns_mesh_add_boundary(int mesh, const char *name, CGNS_ENUMT(BCType_t) kind, const char *family,
    CGNS_ENUMT(GridLocation_t) location, cgsize_t count, const cgsize_t *values, int *boundary);
/* Adds `count` values, `components` for each of this rank's faces or the like. Collective. */
int parcgns_mesh_add_boundary_array(int mesh, int boundary, const char *path, int components,
    cgsize_t count, const double *values);
/* Writes an unstructured mesh as a new zone, which does not depend on the partition. Collective. */
int parcgns_mesh_save(int mesh, int file, int base, const char *name, int *zone);
/* Writes the zones of a loaded base, with their boundaries and interfaces. Collective. */
int parcgns_mesh_save_base(int mesh, int file, int base);
/* Writes boundaries as a new file of surfaces. `fields` are names between commas, or "". `values` has
 * one of each for each local Vertex or CellCenter, or at FaceCenter for each face of these
 * boundaries. Collective. */
int parcgns_mesh_save_surface(int mesh, const char *path, int boundary_count, const int *boundaries,
    CGNS_ENUMT(GridLocation_t) location, const char *fields, const double *values);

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
  PARCGNS_ERROR_MISPLACED,
  PARCGNS_ERROR_BUSY
};

/* The parts of the last failure. A part that it lacks is "", -1 for the rank, or 0 for the
 * operating system's error number. The texts stay valid until another call fails. */
int parcgns_error_kind(void);
const char *parcgns_error_cause(void);
int parcgns_error_os_code(void);
const char *parcgns_error_file(void);
const char *parcgns_error_node(void);
int parcgns_error_rank(void);
const char *parcgns_error_host(void);

#ifdef __cplusplus
}
#endif
#endif
