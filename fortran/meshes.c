/* The arrays of a mesh, which count from 0 in C and from 1 in Fortran.
 *
 * Single numbers, such as `part`, come here converted already. A call that may be collective always
 * reaches the library, which refuses bad values on all ranks.
 */
#include <parcgns.h>

#include "support.h"

static void count_from_one(cgsize_t *values, cgsize_t count) {
  for (cgsize_t n = 0; n < count; n++) values[n]++;
}

/* A copy, which the caller frees. */
static cgsize_t *counted_from_zero(const cgsize_t *values, cgsize_t count) {
  cgsize_t *copy = internal_fortran_allocate(count > 0 ? count : 0, sizeof *copy);
  for (cgsize_t n = 0; n < count; n++) copy[n] = values[n] - 1;
  return copy;
}

int internal_parcgns_mesh_integers(int mesh, int what, int part, cgsize_t room, cgsize_t *count,
                                   cgsize_t *values) {
  /* A dimension does not count from 1. */
  if (what >= PARCGNS_ENTITY_CORNER_OFFSETS && what <= PARCGNS_ENTITY_MESH_VERTICES) part++;
  int status = parcgns_mesh_integers(mesh, what, part, room, count, values);
  if (status != CG_OK || !values) return status;
  switch (what) {
  case PARCGNS_CELL_OFFSETS:
  case PARCGNS_CELL_VERTICES:
  case PARCGNS_CELL_VERTICES_BY_RANK:
  case PARCGNS_CELL_FACE_OFFSETS:
  case PARCGNS_CELL_IDS:
  case PARCGNS_VERTEX_IDS:
  case PARCGNS_VERTEX_NUMBERS_BY_RANK:
  case PARCGNS_NEIGHBOUR_VERTICES:
  case PARCGNS_BOUNDARY_FACES:
  case PARCGNS_BOUNDARY_VERTICES:
  case PARCGNS_BOUNDARY_EDGES:
  case PARCGNS_BOUNDARY_CELLS:
  case PARCGNS_BOUNDARY_ZONE:
  case PARCGNS_CELL_ZONES:
  case PARCGNS_SUBBLOCK_PLACE:
  case PARCGNS_FACES:
  case PARCGNS_ZONE_FIRST_CELLS:
  case PARCGNS_PERIODIC_CELLS:
  case PARCGNS_PERIODIC_VERTICES:
  case PARCGNS_ENTITY_CORNER_OFFSETS:
  case PARCGNS_ENTITY_CORNERS:
  case PARCGNS_ENTITY_SIDE_OFFSETS:
  case PARCGNS_ENTITY_SIDES:
  case PARCGNS_ENTITY_MESH_VERTICES:
    count_from_one(values, *count);
    break;
  /* The rank between the two numbers stays as it is. */
  case PARCGNS_ENTITY_OWNERS:
    for (cgsize_t n = 0; n < *count; n++) values[n] += n % 3 != 1;
    break;
  /* The size of each face stays as it is. */
  case PARCGNS_CELL_FACES:
    for (cgsize_t n = 0; n < *count; n += 1 + values[n]) count_from_one(values + n + 1, values[n]);
    break;
  /* Where a box has ended in C is its last index in Fortran. */
  case PARCGNS_OWNED_CELL_BOX:
  case PARCGNS_CELL_BOX:
  case PARCGNS_OWNED_VERTEX_BOX:
  case PARCGNS_VERTEX_BOX:
    count_from_one(values, *count / 2);
    break;
  /* Codes, ranks, and what is as in the file. */
  case PARCGNS_CELL_TYPES:
  case PARCGNS_CELL_OWNERS:
  case PARCGNS_VERTEX_OWNERS:
  case PARCGNS_NEIGHBOUR_RANKS:
  case PARCGNS_BOUNDARY_SECOND_SIDES:
  case PARCGNS_BOUNDARY_RANGE:
  case PARCGNS_BOUNDARY_ELEMENTS:
  case PARCGNS_INTERFACE_RANGE:
  case PARCGNS_INTERFACE_DONOR_RANGE:
  case PARCGNS_INTERFACE_TRANSFORM:
    break;
  }
  return status;
}

/* Undoes the conversion for the size before each face of a polyhedron. */
static void restore_face_sizes(cgsize_t *vertices, cgsize_t start, cgsize_t end) {
  while (start < end && ++vertices[start] >= 0 && vertices[start] < end - start)
    start += 1 + vertices[start];
}

int internal_parcgns_mesh_create(int cell_dimension, int physical_dimension, cgsize_t cell_count,
                                 const ElementType_t *types, const cgsize_t *offsets,
                                 const cgsize_t *vertices, const cgsize_t *cell_ids,
                                 cgsize_t vertex_count, const cgsize_t *vertex_ids,
                                 const double *coordinates, cgsize_t *local_numbers, int *mesh) {
  cgsize_t *own_offsets = counted_from_zero(offsets, cell_count > 0 ? cell_count + 1 : 0);
  cgsize_t length = cell_count > 0 ? own_offsets[cell_count] : 0;
  cgsize_t *own_vertices = counted_from_zero(vertices, length);
  for (cgsize_t cell = 0; cell < cell_count; cell++)
    if (types[cell] == NFACE_n && own_offsets[cell] >= 0 && own_offsets[cell + 1] <= length)
      restore_face_sizes(own_vertices, own_offsets[cell], own_offsets[cell + 1]);
  cgsize_t *own_cell_ids = counted_from_zero(cell_ids, cell_count);
  cgsize_t *own_vertex_ids = counted_from_zero(vertex_ids, vertex_count);
  int status = parcgns_mesh_create(cell_dimension, physical_dimension, cell_count, types, own_offsets,
                                   own_vertices, own_cell_ids, vertex_count, own_vertex_ids,
                                   coordinates, local_numbers, mesh);
  if (status == CG_OK) count_from_one(local_numbers, vertex_count);
  free(own_offsets);
  free(own_vertices);
  free(own_cell_ids);
  free(own_vertex_ids);
  return status;
}

int internal_parcgns_mesh_add_boundary(int mesh, const char *name, BCType_t kind, const char *family,
                                       GridLocation_t location, cgsize_t count,
                                       const cgsize_t *values, int *boundary) {
  cgsize_t *own = counted_from_zero(values, count);
  int status = parcgns_mesh_add_boundary(mesh, name, kind, family, location, count, own, boundary);
  free(own);
  return status;
}

/* A copy, which the caller frees. */
static int *positions_from_zero(const int *positions, int count) {
  int *copy = internal_fortran_allocate(count > 0 ? count : 0, sizeof *copy);
  for (int n = 0; n < count; n++) copy[n] = positions[n] - 1;
  return copy;
}

int internal_parcgns_mesh_update_vectors(int mesh, GridLocation_t location, DataType_t data_type,
                                         int components, int vector_count, const int *vectors,
                                         void *values) {
  int *own = positions_from_zero(vectors, vector_count);
  int status = parcgns_mesh_update_vectors(mesh, location, data_type, components, vector_count, own, values);
  free(own);
  return status;
}

int internal_parcgns_mesh_update_finish(int mesh, int vector_count, const int *vectors, void *values) {
  int *own = positions_from_zero(vectors, vector_count);
  int status = parcgns_mesh_update_finish(mesh, vector_count, own, values);
  free(own);
  return status;
}

int internal_parcgns_mesh_save_surface(int mesh, const char *path, int boundary_count,
                                       const int *boundaries, GridLocation_t location,
                                       const char *fields, const double *values) {
  int *own = positions_from_zero(boundaries, boundary_count);
  int status = parcgns_mesh_save_surface(mesh, path, boundary_count, own, location, fields, values);
  free(own);
  return status;
}
