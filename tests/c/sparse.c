/* Declares a huge zone and writes none of it, which only C allows: `sparse parallel VERTICES CELLS [mixed]`. */
#include "support.h"

int main(int argc, char **argv) {
  const char *names[] = {"CoordinateX", "CoordinateY", "CoordinateZ", "Density", "MomentumX", "MomentumY", "MomentumZ", "Pressure"};
  begin(argc, argv);
  cgsize_t vertices = atoll(argv[2]), cells = atoll(argv[3]);
  int file = new_zone("a.cgns", vertices, cells);
  OK(cg_sol_write(file, 1, 1, "Flow", Vertex, &number));
  for (int at = 0; at < 3; at++) OK(cgp_coord_write(file, 1, 1, RealDouble, names[at], &number));
  for (int at = 3; at < 8; at++) OK(cgp_field_write(file, 1, 1, 1, RealDouble, names[at], &number));
  if (argc > 4) {
    OK(cgp_poly_section_write(file, 1, 1, "Cells", MIXED, 1, cells, 5 * cells, 0, &number));
    OK(cg_boco_write(file, 1, 1, "Wall", BCWall, PointList, vertices / 2, NULL, &number));
  } else {
    OK(cgp_section_write(file, 1, 1, "Cells", HEXA_27, 1, cells, 0, &number));
  }
  close_file(file);
  return end();
}
