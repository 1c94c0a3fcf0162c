/* What C builds by the rules that it shares with Rust, and where it is more lenient. */
#include "support.h"

static void link_cycles(void) {
  int file = new_zone("links.cgns", 8, 1);
  OK(cg_gopath(file, "/Base"));
  OK(cg_user_data_write("A")), OK(cg_user_data_write("B"));
  OK(cg_gopath(file, "/Base/A"));
  REFUSED(cg_link_write("Up", "", "/Base"), "a link cycle");
  REFUSED(cg_link_write("Self", "", "/Base/A/Self"), "a link cycle");
  OK(cg_link_write("ToB", "", "/Base/B"));
  /* Its target does not exist yet. */
  OK(cg_link_write("ToC", "", "/Base/C"));
  OK(cg_gopath(file, "/Base/B"));
  REFUSED(cg_link_write("ToA", "", "/Base/A"), "a link cycle");
  OK(cg_link_write("ToZone", "", "/Base/Zone"));
  OK(cg_gopath(file, "/Base"));
  REFUSED(cg_link_write("C", "", "/Base/A/ToC"), "a link cycle");
  OK(cg_link_write("C", "", "/Base/B"));

  /* Two paths through one link, of which either may lead back. */
  OK(cg_user_data_write("D")), OK(cg_user_data_write("T")), OK(cg_link_write("L", "", "/Base/D"));
  OK(cg_gopath(file, "/Base/D"));
  OK(cg_user_data_write("P")), OK(cg_user_data_write("Q"));
  OK(cg_gopath(file, "/Base/T"));
  OK(cg_link_write("ToP", "", "/Base/L/P")), OK(cg_link_write("ToQ", "", "/Base/L/Q"));
  OK(cg_gopath(file, "/Base/D/P"));
  REFUSED(cg_link_write("ToT", "", "/Base/T"), "a link cycle");
  OK(cg_gopath(file, "/Base/D/Q"));
  REFUSED(cg_link_write("ToT", "", "/Base/T"), "a link cycle");
  close_file(file);
}

static void offsets_past_32_bits(void) {
  int file = new_zone("wide.cgns", 8, 1), axes;
  cgsize_t len;
  DataType_t stored;
  OK(cg_section_general_write(file, 1, 1, "Faces", NGON_n, Integer, 1, 10, (cgsize_t)1 << 31, 0, &number));
  REFUSED(cg_section_general_write(file, 1, 1, "Short", NGON_n, Integer, 11, 20, 1, 0, &number), "10 elements in 1 values");
  OK(cg_gopath(file, "/Base/Zone/Faces"));
  OK(cg_array_info(1, name, &stored, &axes, &len));
  IS(name, "ElementStartOffset"), CHECK(stored == LongInteger);
  OK(cg_array_info(2, name, &stored, &axes, &len));
  IS(name, "ElementConnectivity"), CHECK(stored == Integer);
  OK(parcgns_abandon(file));
}

static int refuse_to_copy(void *to, const void *from, size_t bytes, int to_device, void *context) { return 1; }

static void exponents_stay_on_the_host(void) {
  int file = new_zone("units.cgns", 1, 1);
  OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", (double[]){1}, &number));
  OK(cg_gopath(file, "/Base/Zone/GridCoordinates/CoordinateX"));
  OK(parcgns_set_memory_copy(refuse_to_copy, NULL));
  OK(cg_exponents_write(RealSingle, (float[]){0, 1, 0, 0, 0}));
  OK(cg_conversion_write(RealDouble, (double[]){2, 1}));
  OK(cg_grid_bounding_box_write(file, 1, 1, 1, RealDouble, (double[]){0, 0, 0, 1, 1, 1}));
  OK(parcgns_set_memory_copy(NULL, NULL));
  close_file(file);
}

static void lenience(void) {
  int file = open_file("lenient.cgns", CG_MODE_WRITE);
  OK(cg_base_write(file, "Base", 3, 3, &number));
  OK(cg_zone_write(file, 1, "Plane", SIZES(3, 3, 1, 2, 2, 0, 0, 0, 0), Structured, &number));
  REFUSED(cg_zone_write(file, 1, "Odd", SIZES(3, 3, 3, 2, 2, 3, 0, 0, 0), Structured, &number), "one cell fewer");
  REFUSED(cg_1to1_write(file, 1, 1, "Joint", "Plane", SIZES(1, 1, 1, 3, 1, 1), SIZES(1, 3, 1, 3, 3, 1),
                        (int[]){2, 1, 3}, &number),
          "cannot join ranges of shapes [3, 1, 1] and [3, 1, 1] with the transform [2, 1, 3]");
  close_file(file);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  link_cycles(), lenience(), exponents_stay_on_the_host();
  if (sizeof(cgsize_t) == 8) offsets_past_32_bits();
  return end();
}
