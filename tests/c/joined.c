/* A periodic channel of two blocks is loaded as blocks and as one mesh, and saved with its values. */
#include "support.h"

enum { ROOM = 1000 };
static cgsize_t count, integers[ROOM], faces[ROOM];
static double centroids[ROOM], values[ROOM], reals[ROOM];

static cgsize_t size_of(int mesh, int what) {
  cgsize_t size;
  OK(parcgns_mesh_size(mesh, what, &size));
  return size;
}

static double sum(double own) {
  if (parallel) MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

/* Each block has 3 by 2 unit squares. The channel repeats after x = 6. */
static void write_channel(void) {
  int file = open_file("channel.cgns", CG_MODE_WRITE), zone, interface;
  OK(cg_base_write(file, "Base", 2, 2, &number));
  for (int block = 0; block < 2; block++) {
    double x[12], y[12];
    for (int at = 0; at < 12; at++) x[at] = 3 * block + at % 4, y[at] = at / 4;
    OK(cg_zone_write(file, 1, block ? "Right" : "Left", SIZES(4, 3, 3, 2, 0, 0), Structured, &zone));
    OK(cg_coord_write(file, 1, zone, RealDouble, "CoordinateX", x, &number));
    OK(cg_coord_write(file, 1, zone, RealDouble, "CoordinateY", y, &number));
    OK(cg_boco_write(file, 1, zone, "Floor", BCWall, PointRange, 2, SIZES(1, 1, 4, 1), &number));
    OK(cg_1to1_write(file, 1, zone, "Next", block ? "Left" : "Right", SIZES(4, 1, 4, 3), SIZES(1, 1, 1, 3), (int[]){1, 2}, &interface));
  }
  OK(cg_1to1_periodic_write(file, 1, zone, interface, (float[]){0, 0}, (float[]){0, 0}, (float[]){6, 0}));
  OK(cg_conn_write_short(file, 1, zone, "Lid", Vertex, Overset, PointRange, 2, SIZES(1, 3, 4, 3), "Left", &number));
  close_file(file);
}

static double value_at(const double *centroid) {
  return centroid[0] + 6 * (centroid[0] < 0) - 6 * (centroid[0] > 6) + 10 * centroid[1];
}

/* Leaves only the values of the own cells, which are those that have faces. */
static void forget_ghosts(cgsize_t face_count) {
  memset(values, 0, sizeof values);
  for (cgsize_t face = 0; face < face_count; face++) values[faces[5 * face]] = value_at(centroids + 3 * faces[5 * face]);
}

static void check_neighbours(cgsize_t face_count) {
  for (cgsize_t face = 0; face < face_count; face++) {
    cgsize_t beyond = faces[5 * face + 2];
    if (beyond >= 0) CHECK(values[beyond] == value_at(centroids + 3 * beyond));
  }
}

static cgsize_t check_faces(int mesh) {
  GridConnectivityType_t kind;
  double inner = 0, on_boundaries = 0;
  CHECK(size_of(mesh, PARCGNS_ZONES) == 2 && size_of(mesh, PARCGNS_BOUNDARIES) == 3);
  OK(parcgns_mesh_zone(mesh, 1, name)), IS(name, "Right");
  OK(parcgns_mesh_boundary_donor(mesh, 2, other, &kind)), IS(other, "Left"), CHECK(kind == Overset);
  OK(parcgns_mesh_boundary_donor(mesh, 0, other, &kind)), IS(other, ""), CHECK(kind == GridConnectivityTypeNull);
  OK(parcgns_mesh_integers(mesh, PARCGNS_ZONE_FIRST_CELLS, 0, ROOM, &count, integers)), HOLDS(integers, cgsize_t, 0, 6);
  OK(parcgns_mesh_integers(mesh, PARCGNS_BOUNDARY_ZONE, 1, ROOM, &count, integers)), HOLDS(integers, cgsize_t, 1);
  OK(parcgns_mesh_reals(mesh, PARCGNS_CELL_MOTIONS, 0, ROOM, &count, reals));
  CHECK(sum(count) >= 4 * 12 && (count == 0 || (reals[0] == 1 && reals[9] * reals[9] == 36)));
  OK(parcgns_mesh_reals(mesh, PARCGNS_CELL_CENTROIDS, 0, ROOM, &count, centroids));
  OK(parcgns_mesh_reals(mesh, PARCGNS_FACE_NORMALS, 0, ROOM, &count, reals));
  OK(parcgns_mesh_integers(mesh, PARCGNS_FACES, 0, ROOM, &count, faces));
  cgsize_t face_count = count / 5;
  for (cgsize_t face = 0; face < face_count; face++) {
    cgsize_t cell = faces[5 * face], beyond = faces[5 * face + 2];
    inner += beyond >= 0, on_boundaries += faces[5 * face + 3] >= 0;
    if (beyond >= 0) CHECK(centroids[3 * beyond] - centroids[3 * cell] == reals[3 * face]);
  }
  CHECK(sum(face_count) == 48 && sum(inner) == 36 && sum(on_boundaries) == 9);
  return face_count;
}

static void check_updates(int mesh, cgsize_t face_count) {
  forget_ghosts(face_count);
  OK(parcgns_mesh_update_vectors(mesh, CellCenter, RealDouble, 1, 0, NULL, values));
  check_neighbours(face_count);
  REFUSED(parcgns_mesh_update_vectors(mesh, CellCenter, RealDouble, 2, 1, (int[]){1}, values), "cannot start at [1]");
  REFUSED(parcgns_mesh_update_finish(mesh, 0, NULL, values), "no update has been started");
  REFUSED(parcgns_mesh_update_start(mesh, CellCenter, RealDouble, -1, values), "cannot hold -1");
  forget_ghosts(face_count);
  OK(parcgns_mesh_update_start(mesh, CellCenter, RealDouble, 1, values));
  OK(parcgns_mesh_update_finish(mesh, 0, NULL, values));
  check_neighbours(face_count);
}

static void save_and_read(int mesh, cgsize_t face_count) {
  int file = open_file("copy.cgns", CG_MODE_WRITE), zones;
  double on_floor[ROOM];
  OK(parcgns_mesh_reals(mesh, PARCGNS_COORDINATES, 0, ROOM, &count, reals));
  OK(parcgns_mesh_integers(mesh, PARCGNS_BOUNDARY_VERTICES, 1, ROOM, &count, integers));
  for (int at = 0; at < count; at++) on_floor[at] = reals[2 * integers[at]];
  OK(cg_base_write(file, "Base", 2, 2, &number));
  OK(parcgns_mesh_save_base(mesh, file, 1));
  OK(parcgns_mesh_zones_write(mesh, file, 1, "Flow", CellCenter, "Place", RealDouble, values));
  OK(parcgns_mesh_boundary_write(mesh, 1, file, 1, 2, "OnFloor", "X", RealDouble, on_floor));
  close_file(file);

  file = open_file("copy.cgns", CG_MODE_READ);
  memset(values, 0, sizeof values);
  OK(parcgns_mesh_zones_read(mesh, file, 1, "Flow", CellCenter, "Place", RealDouble, values));
  check_neighbours(face_count);
  CHECK(parcgns_mesh_zones_read(mesh, file, 1, "Flow", CellCenter, "Place, Time", RealDouble, values) != CG_OK);
  SAYS("has no child \"Time\"");
  OK(parcgns_mesh_boundary_read(mesh, 1, file, 1, 2, "OnFloor", "X", RealDouble, reals));
  CHECK(!memcmp(reals, on_floor, count * sizeof(double)));
  close_file(file);

  OK(parcgns_mesh_save_surface(mesh, "floor.cgns", 2, (int[]){0, 1}, CellCenter, "Place", values));
  file = open_file("floor.cgns", CG_MODE_READ);
  OK(cg_nzones(file, 1, &zones)), CHECK(zones == 2);
  OK(cg_field_read(file, 1, 2, 1, "Place", RealDouble, SIZES(1), SIZES(3), reals)), HOLDS(reals, double, 8.5, 9.5, 10.5);
  close_file(file);
}

static void check_topology(int mesh) {
  REFUSED(parcgns_mesh_integers(mesh, PARCGNS_ENTITY_SIDES, 1, ROOM, &count, NULL), "no topology yet");
  OK(parcgns_mesh_find_topology(mesh));
  for (int dimension = 0; dimension <= 2; dimension++) {
    cgsize_t offsets, of_others;
    OK(parcgns_mesh_integers(mesh, PARCGNS_ENTITY_SIDE_OFFSETS, dimension, 0, &offsets, NULL));
    OK(parcgns_mesh_integers(mesh, PARCGNS_ENTITY_OWNERS, dimension, 0, &of_others, NULL));
    CHECK(sum(offsets - 1 - of_others / 3) == ((int[]){18, 30, 12})[dimension]);
  }
}

int main(int argc, char **argv) {
  int blocks, mesh;
  begin(argc, argv);
  write_channel();
  int file = open_file("channel.cgns", CG_MODE_READ);
  REFUSED(parcgns_mesh_load_blocks(file, 1, rank ? 1 : -1, &blocks), "cannot hold -1");
  OK(parcgns_mesh_load_blocks(file, 1, 1, &blocks));
  OK(parcgns_mesh_load_base(file, 1, PARCGNS_PARTITION_HILBERT, 1, &mesh));
  close_file(file);

  CHECK(sum(size_of(blocks, PARCGNS_SUBBLOCKS)) == (ranks == 1 ? 2 : 4));
  OK(parcgns_mesh_integers(blocks, PARCGNS_CELL_BOX, 0, ROOM, &count, integers));
  if (rank == 0) HOLDS(integers, cgsize_t, -1, -1);
  check_topology(mesh);
  for (int each = 0; each < 2; each++) {
    int grid = each ? mesh : blocks;
    cgsize_t face_count = check_faces(grid);
    check_updates(grid, face_count);
    save_and_read(grid, face_count);
    /* Freeing a mesh ends an update that is under way. */
    OK(parcgns_mesh_update_start(grid, CellCenter, RealDouble, 1, values));
    OK(parcgns_mesh_free(grid));
  }
  return end();
}
