/* Distributed meshes: a row of cubes is made, saved and loaded, and a structured zone is cut. */
#include "support.h"

enum { CUBES = 5, ROOM = 400 };
static cgsize_t count, integers[ROOM], ids[ROOM];
static double reals[ROOM];

static cgsize_t size_of(int mesh, int what) {
  cgsize_t size;
  OK(parcgns_mesh_size(mesh, what, &size));
  return size;
}

static double sum(double own) {
  if (parallel) MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

/* The cubes go to the ranks in turn. Each brings its own eight vertices. */
static int make_row(void) {
  cgsize_t cells = 0, offsets[CUBES + 1] = {0}, vertices[8 * CUBES], cell_ids[CUBES];
  ElementType_t types[CUBES];
  int mesh;
  for (int cube = rank; cube < CUBES; cube += ranks, cells++) {
    for (int corner = 0; corner < 8; corner++) {
      int at = 8 * cells + corner, x = cube + (corner + 1) / 2 % 2, y = corner / 2 % 2, z = corner / 4;
      vertices[at] = at, ids[at] = 4 * x + 2 * y + z;
      reals[3 * at] = x, reals[3 * at + 1] = y, reals[3 * at + 2] = z;
    }
    types[cells] = HEXA_8, cell_ids[cells] = cube, offsets[cells + 1] = 8 * (cells + 1);
  }
  REFUSED(parcgns_mesh_create(3, 3, cells, types, offsets, vertices, rank ? cell_ids : NULL,
                              8 * cells, ids, reals, integers, &mesh), "`cell_ids` is a null pointer");
  OK(parcgns_mesh_create(3, 3, cells, types, offsets, vertices, cell_ids, 8 * cells, ids, reals, integers, &mesh));
  REFUSED(parcgns_mesh_add_boundary(mesh, "Inlet", BCInflow, NULL, FaceCenter, 2 * (rank == 0), SIZES(0, 6), &number),
          "faces 0 to 5");
  OK(parcgns_mesh_add_boundary(mesh, "Inlet", BCInflow, "Upstream", FaceCenter, 2 * (rank == 0), SIZES(0, 4), &number));
  OK(parcgns_mesh_add_boundary_array(mesh, number, "Set/DirichletData/Temperature", 1, rank == 0, (double[]){300}));
  OK(parcgns_mesh_add_boundary(mesh, "Pin", BCDirichlet, NULL, Vertex, rank == 0, integers, &number));
  OK(parcgns_mesh_integers(mesh, PARCGNS_VERTEX_IDS, 0, ROOM, &count, vertices));
  for (int at = 0; at < 8 * cells; at++) CHECK(vertices[integers[at]] == ids[at]);
  REFUSED(parcgns_mesh_integers(mesh, PARCGNS_VERTEX_IDS, 0, 7, &count, vertices), "but room for 7");
  return mesh;
}

static void save_row(int mesh) {
  int file = open_file("row.cgns", CG_MODE_WRITE), zone;
  OK(cg_base_write(file, "Base", 3, 3, &number));
  OK(parcgns_mesh_save(mesh, file, 1, "Row", &zone));
  OK(cg_sol_write(file, 1, zone, "Flow", Vertex, &number));
  OK(parcgns_mesh_integers(mesh, PARCGNS_VERTEX_IDS, 0, ROOM, &count, ids));
  for (int at = 0; at < count; at++) reals[at] = ids[at];
  OK(parcgns_mesh_field_write(mesh, file, 1, zone, 1, "Id", RealDouble, reals, &number));
  close_file(file);
  OK(parcgns_mesh_free(mesh));
  REFUSED(parcgns_mesh_free(mesh), "there is no mesh");
}

static void check_row(int mesh, int file) {
  BCType_t type;
  GridLocation_t location;
  cgsize_t vertices = size_of(mesh, PARCGNS_VERTICES), owned = size_of(mesh, PARCGNS_OWNED_VERTICES);
  CHECK(sum(size_of(mesh, PARCGNS_OWNED_CELLS)) == CUBES && sum(owned) == 4 * (CUBES + 1));
  OK(parcgns_mesh_integers(mesh, PARCGNS_CELL_FACES, 0, ROOM, &count, NULL));
  CHECK(count == 30 * size_of(mesh, PARCGNS_CELLS));
  OK(parcgns_mesh_integers(mesh, PARCGNS_VERTEX_IDS, 0, ROOM, &count, ids));
  OK(parcgns_mesh_reals(mesh, PARCGNS_COORDINATES, 0, ROOM, &count, reals));
  for (int at = 0; at < vertices; at++) CHECK(reals[3 * at] == ids[at] / 4);
  OK(parcgns_mesh_field_read(mesh, file, 1, 1, 1, "Id", RealDouble, reals));
  for (int at = 0; at < vertices; at++) CHECK(reals[at] == ids[at]);
  for (int at = owned; at < vertices; at++) reals[at] = -1;
  OK(parcgns_mesh_update(mesh, Vertex, RealDouble, 1, reals));
  for (int at = 0; at < vertices; at++) CHECK(reals[at] == ids[at]);

  OK(parcgns_mesh_boundary(mesh, 0, name, &type, other, &location, &number));
  IS(name, "Inlet"), IS(other, "Upstream");
  CHECK(type == BCInflow && location == FaceCenter && number == 1);
  OK(parcgns_mesh_integers(mesh, PARCGNS_CELL_IDS, 0, ROOM, &count, ids));
  OK(parcgns_mesh_integers(mesh, PARCGNS_BOUNDARY_FACES, 0, ROOM, &count, integers));
  CHECK(sum(count) == 2 && (count == 0 || (ids[integers[0]] == 0 && integers[1] == 4)));
  OK(parcgns_mesh_boundary_array(mesh, 0, 0, other, &number, ROOM, &count, reals));
  CHECK(sum(count ? reals[0] : 0) == 300);
  REFUSED(parcgns_mesh_integers(mesh, PARCGNS_BOUNDARY_FACES, 2, ROOM, &count, NULL), "no boundary 2");
  OK(parcgns_mesh_integers(mesh, PARCGNS_BOUNDARY_VERTICES, 1, ROOM, &count, integers));
  CHECK(sum(count) >= 1);
  REFUSED(parcgns_mesh_integers(mesh, PARCGNS_CELL_BOX, 0, ROOM, &count, NULL), "unstructured");
  OK(parcgns_mesh_free(mesh));
}

static void load_row(void) {
  int file = open_file("row.cgns", CG_MODE_READ), mesh, owners[CUBES], given = rank ? 0 : CUBES;
  OK(parcgns_mesh_load(file, 1, 1, PARCGNS_PARTITION_HILBERT, 1, &mesh));
  check_row(mesh, file);
  OK(parcgns_mesh_load_weighted(file, 1, 1, given, (double[]){9, 1, 1, 1, 1}, 0, &mesh));
  check_row(mesh, file);
  for (int cube = 0; cube < CUBES; cube++) owners[cube] = ranks - 1;
    OK(cgp_pio_mode(CGP_INDEPENDENT));
  REFUSED(parcgns_mesh_load_given(file, 1, 1, 1, (int[]){rank ? 0 : -1}, 0, &mesh), "cannot hold -1");
  OK(cgp_pio_mode(CGP_COLLECTIVE));
  OK(parcgns_mesh_load_given(file, 1, 1, given, owners, 2, &mesh));
  CHECK(size_of(mesh, PARCGNS_CELLS) == (rank == ranks - 1 ? CUBES : 0));
  check_row(mesh, file);
  close_file(file);
}

static void cut_box(void) {
  int file = open_file("box.cgns", CG_MODE_WRITE), mesh;
  double x[21], y[21], stored[12];
  for (int at = 0; at < 21; at++) x[at] = at % 7, y[at] = at / 7;
  OK(cg_base_write(file, "Base", 2, 2, &number));
  OK(cg_zone_write(file, 1, "Box", SIZES(7, 3, 6, 2, 0, 0), Structured, &number));
  OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", x, &number));
  OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateY", y, &number));
  OK(cg_1to1_write(file, 1, 1, "Around", "Box", SIZES(1, 1, 1, 3), SIZES(7, 1, 7, 3), (int[]){1, 2}, &number));
  OK(cg_sol_write(file, 1, 1, "Flow", CellCenter, &number));
  OK(parcgns_mesh_load(file, 1, 1, PARCGNS_PARTITION_HILBERT, 1, &mesh));
  CHECK(size_of(mesh, PARCGNS_IS_STRUCTURED) && size_of(mesh, PARCGNS_TOTAL_CELLS) == 12);
  CHECK(size_of(mesh, PARCGNS_INTERFACES) == (rank == 0));
  if (rank == 0) OK(parcgns_mesh_interface(mesh, 0, name, other)), IS(name, "Around"), IS(other, "Box");
  OK(parcgns_mesh_integers(mesh, PARCGNS_CELL_BOX, 0, ROOM, &count, integers));
  int cells = 0;
  for (int j = integers[1]; j < integers[3]; j++)
    for (int i = integers[0]; i < integers[2]; i++) reals[cells++] = i + 6 * j;
  OK(parcgns_mesh_field_write(mesh, file, 1, 1, 1, "Id", RealDouble, reals, &number));
  close_file(file);
  file = open_file("box.cgns", CG_MODE_READ);
  OK(cg_field_read(file, 1, 1, 1, "Id", RealDouble, SIZES(1, 1), SIZES(6, 2), stored));
  for (int at = 0; at < 12; at++) CHECK(stored[at] == at);
  OK(parcgns_mesh_field_read(mesh, file, 1, 1, 1, "Id", RealDouble, stored));
  CHECK(!memcmp(stored, reals, cells * sizeof(double)));
  close_file(file);
  OK(parcgns_mesh_free(mesh));
}

int main(int argc, char **argv) {
  begin(argc, argv);
  save_row(make_row());
  load_row();
  cut_box();
  return end();
}
