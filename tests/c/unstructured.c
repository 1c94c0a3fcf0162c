/* Unstructured zones: sections in all their forms, and what refers to their elements. */
#include "support.h"

enum { QUADS = 40 };
static const cgsize_t MIX[] = {TETRA_4, 1, 2, 3, 4, PYRA_5, 1, 2, 3, 4, 5, TETRA_4, 2, 3, 4, 5};
static const cgsize_t MIX_OFFSETS[] = {0, 5, 11, 16};
static cgsize_t quads[QUADS * 4], parents[QUADS * 4];

static void write_sections(int file) {
  int narrow[QUADS * 4];
  for (int v = 0; v < QUADS * 4; v++) narrow[v] = quads[v] = 1 + v % 7, parents[v] = v;
  OK(cg_poly_section_write(file, 1, 1, "Cells", MIXED, 1, 3, 0, MIX, MIX_OFFSETS, &number));
  OK(cg_section_write(file, 1, 1, "Whole", QUAD_4, 4, 3 + QUADS, 2, quads, &number));
  OK(cg_parent_data_write(file, 1, 1, 2, parents));
  OK(cg_section_partial_write(file, 1, 1, "Halves", QUAD_4, 101, 100 + QUADS, 0, &number));
  OK(cg_elements_partial_write(file, 1, 1, 3, 121, 100 + QUADS, quads + 80));
  OK(cg_elements_partial_write(file, 1, 1, 3, 101, 120, quads));
  OK(cg_section_general_write(file, 1, 1, "Narrow", QUAD_4, Integer, 201, 200 + QUADS, 0, 0, &number));
  OK(cg_section_initialize(file, 1, 1, 4));
  OK(cg_elements_general_write(file, 1, 1, 4, 201, 200 + QUADS, Integer, narrow));
}

static void check_sections(int file) {
  cgsize_t first, last, size, values[QUADS * 4], found_parents[QUADS * 4], offsets[4];
  int boundary, has_parents, narrow[16], narrow_offsets[4];
  ElementType_t type;
  OK(cg_nsections(file, 1, 1, &number)), CHECK(number == 4);
  OK(cg_section_read(file, 1, 1, 2, name, &type, &first, &last, &boundary, &has_parents));
  CHECK(type == QUAD_4 && first == 4 && last == 3 + QUADS && boundary == 2 && has_parents);
  for (int section = 4; section >= 2; section--) {
    OK(cg_ElementDataSize(file, 1, 1, section, &size)), CHECK(size == QUADS * 4);
    OK(cg_elements_read(file, 1, 1, section, values, found_parents)), SAME(values, quads);
  }
  SAME(found_parents, parents);
  OK(cg_elements_partial_read(file, 1, 1, 2, 5, 6, values, found_parents));
  CHECK(values[0] == 5), HOLDS(found_parents, cgsize_t, 1, 2, 41, 42, 81, 82, 121, 122);
  OK(cg_elements_general_read(file, 1, 1, 2, 5, 5, Integer, narrow)), HOLDS(narrow, int, 5, 6, 7, 1);
  OK(cg_parent_elements_general_read(file, 1, 1, 2, 5, 5, Integer, narrow)), HOLDS(narrow, int, 1, 41);
  OK(cg_parent_elements_position_general_read(file, 1, 1, 2, 5, 5, Integer, narrow)), HOLDS(narrow, int, 81, 121);

  OK(cg_ElementDataSize(file, 1, 1, 1, &size)), CHECK(size == 16);
  OK(cg_poly_elements_read(file, 1, 1, 1, values, offsets, NULL)), SAME(values, MIX), SAME(offsets, MIX_OFFSETS);
  OK(cg_ElementPartialSize(file, 1, 1, 1, 2, 3, &size)), CHECK(size == 11);
  OK(cg_poly_elements_partial_read(file, 1, 1, 1, 2, 3, values, offsets, NULL));
  CHECK(values[0] == PYRA_5), HOLDS(offsets, cgsize_t, 0, 6, 11);
  OK(cg_poly_elements_general_read(file, 1, 1, 1, 3, 3, Integer, narrow, narrow_offsets));
  HOLDS(narrow, int, TETRA_4, 2, 3, 4, 5), HOLDS(narrow_offsets, int, 0, 5);
  CHECK(cg_elements_partial_read(file, 1, 1, 2, 3, 5, values, NULL) == CG_ERROR);
  OK(cg_npe(HEXA_27, &number)), CHECK(number == 27 && number == NPE_HEXA_27);
}

static void write_regions(int file) {
  const float zero[3] = {0};
  OK(cg_boco_write(file, 1, 1, "Inlet", BCInflow, ElementList, 3, SIZES(4, 6, 8), &number));
  OK(cg_boco_write(file, 1, 1, "Outlet", BCOutflow, PointList, QUADS, quads, &number)), CHECK(number == 2);
  OK(cg_boco_gridlocation_write(file, 1, 1, 2, EdgeCenter));
  OK(cg_conn_write(file, 1, 1, "Seam", Vertex, Abutting1to1, PointList, 2, SIZES(1, 2), "Zone",
                   Unstructured, PointListDonor, LongInteger, 2, SIZES(3, 4), &number));
  OK(cg_conn_periodic_write(file, 1, 1, 1, zero, (float[]){0, 0, 1.5}, zero));
  OK(cg_conn_average_write(file, 1, 1, 1, AverageAll));
  OK(cg_conn_write_short(file, 1, 1, "Over", Vertex, Overset, PointRange, 2, SIZES(2, 5), "Zone", &number));
  OK(cg_subreg_ptset_write(file, 1, 1, "Patch", 2, FaceCenter, PointList, 2, SIZES(4, 5), &number));
  OK(cg_subreg_bcname_write(file, 1, 1, "OnInlet", 2, "Inlet", &number));
  OK(cg_subreg_gcname_write(file, 1, 1, "OnSeam", 2, "Seam", &number)), CHECK(number == 3);
  OK(cg_discrete_write(file, 1, 1, "Marks", &number));
  OK(cg_discrete_ptset_write(file, 1, 1, "Few", CellCenter, PointList, 2, SIZES(1, 3), &number));
}

static void check_regions(int file) {
  GridLocation_t location;
  GridConnectivityType_t kind;
  AverageInterfaceType_t average;
  PointSetType_t set, donor_set;
  ZoneType_t donor_kind;
  BCType_t condition;
  DataType_t type;
  cgsize_t count, donor_count, points[QUADS], donor_points[2];
  int dimension, boundary_length, connection_length;
  float center[3], angle[3], shift[3];
  OK(cg_boco_info(file, 1, 1, 1, name, &condition, &set, &count, NULL, &donor_count, &type, &number));
  CHECK(set == PointList && count == 3 && donor_count == 0 && type == DataTypeNull);
  OK(cg_boco_gridlocation_read(file, 1, 1, 1, &location)), CHECK(location == FaceCenter);
  OK(cg_boco_gridlocation_read(file, 1, 1, 2, &location)), CHECK(location == EdgeCenter);
  OK(cg_boco_read(file, 1, 1, 2, points, NULL)), CHECK(!memcmp(points, quads, sizeof points));

  OK(cg_nconns(file, 1, 1, &number)), CHECK(number == 2);
  OK(cg_conn_info(file, 1, 1, 1, name, &location, &kind, &set, &count, other, &donor_kind, &donor_set, &type, &donor_count));
  CHECK(kind == Abutting1to1 && count == 2 && donor_kind == Unstructured && donor_set == PointListDonor && donor_count == 2);
  OK(cg_conn_read(file, 1, 1, 1, points, type, donor_points)), HOLDS(donor_points, cgsize_t, 3, 4);
  OK(cg_conn_periodic_read(file, 1, 1, 1, center, angle, shift)), CHECK(angle[2] == 1.5);
  OK(cg_conn_average_read(file, 1, 1, 1, &average)), CHECK(average == AverageAll);
  OK(cg_conn_read_short(file, 1, 1, 2, points)), HOLDS(points, cgsize_t, 2, 5);

  OK(cg_nsubregs(file, 1, 1, &number)), CHECK(number == 3);
  OK(cg_subreg_info(file, 1, 1, 2, name, &dimension, &location, &set, &count, &boundary_length, &connection_length));
  CHECK(dimension == 2 && set == PointSetTypeNull && boundary_length == 5 && connection_length == 0);
  OK(cg_subreg_ptset_read(file, 1, 1, 1, points)), HOLDS(points, cgsize_t, 4, 5);
  OK(cg_subreg_bcname_read(file, 1, 1, 2, name)), IS(name, "Inlet");
  OK(cg_subreg_gcname_read(file, 1, 1, 3, name)), IS(name, "Seam");
  OK(cg_ndiscrete(file, 1, 1, &number)), CHECK(number == 2);
  OK(cg_discrete_read(file, 1, 1, 1, name)), IS(name, "Marks");
  OK(cg_discrete_size(file, 1, 1, 1, &dimension, &count)), CHECK(dimension == 1 && count == 7);
  OK(cg_discrete_ptset_info(file, 1, 1, 2, &set, &count)), CHECK(set == PointList && count == 2);
  OK(cg_discrete_ptset_read(file, 1, 1, 2, points)), HOLDS(points, cgsize_t, 1, 3);
}

/* Only a serial file lets a partial write change the size of a section's arrays. */
static void grow(void) {
  cgsize_t values[32], offsets[5], found_parents[16], first, last;
  ElementType_t type;
  int file;
  snprintf(other, sizeof other, "grown-%d.cgns", rank);
  OK(cg_open(other, CG_MODE_WRITE, &file));
  OK(cg_base_write(file, "Base", 3, 3, &number));
  OK(cg_zone_write(file, 1, "Zone", SIZES(7, 3, 0), Unstructured, &number));
  OK(cg_section_partial_write(file, 1, 1, "Cells", MIXED, 1, 3, 0, &number));
  OK(cg_poly_elements_partial_write(file, 1, 1, 1, 3, 3, MIX + 11, SIZES(0, 5)));
  OK(cg_poly_elements_general_write(file, 1, 1, 1, 1, 2, CG_SIZEOF_SIZE == 64 ? LongInteger : Integer, MIX, MIX_OFFSETS));
  OK(cg_section_write(file, 1, 1, "Faces", TRI_3, 4, 5, 0, SIZES(1, 2, 3, 2, 3, 4), &number));
  OK(cg_parent_data_partial_write(file, 1, 1, 2, 5, 5, SIZES(1, 2, 3, 4)));
  OK(cg_close(file));

  OK(cg_open(other, CG_MODE_MODIFY, &file));
  OK(cg_poly_elements_read(file, 1, 1, 1, values, offsets, NULL)), SAME(values, MIX), SAME(offsets, MIX_OFFSETS);
  OK(cg_poly_elements_partial_write(file, 1, 1, 1, 2, 2, MIX, SIZES(0, 5)));
  OK(cg_elements_partial_write(file, 1, 1, 2, 6, 6, SIZES(5, 6, 7)));
  OK(cg_close(file));

  OK(cg_open(other, CG_MODE_READ, &file));
  OK(cg_poly_elements_read(file, 1, 1, 1, values, offsets, NULL));
  HOLDS(offsets, cgsize_t, 0, 5, 10, 15), HOLDS(values + 9, cgsize_t, 4, TETRA_4, 2);
  OK(cg_section_read(file, 1, 1, 2, name, &type, &first, &last, &number, &number)), CHECK(last == 6);
  OK(cg_elements_read(file, 1, 1, 2, values, found_parents));
  HOLDS(values, cgsize_t, 1, 2, 3, 2, 3, 4, 5, 6, 7);
#ifdef PARCGNS
  HOLDS(found_parents, cgsize_t, 0, 1, 0, 0, 2, 0, 0, 3, 0);
#endif
  OK(cg_close(file));
}

int main(int argc, char **argv) {
  begin(argc, argv);
  int file = new_zone("mesh.cgns", 7, 3);
  write_sections(file), write_regions(file);
  close_file(file);
  for (int mode = CG_MODE_READ; mode <= CG_MODE_MODIFY; mode += 2) {
    file = open_file("mesh.cgns", mode);
    check_sections(file), check_regions(file);
    close_file(file);
  }
  grow();
  return end();
}
