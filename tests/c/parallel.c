/* The cgp_ functions. With several ranks, the last has nothing to move, and says so in every way. */
#include "support.h"

/* Large enough for checksums. */
enum { COUNT = 9000 };
static cgsize_t first, last, own;
static const cgsize_t *low = &first, *high = &last;
/* `mine` is null on a rank with nothing. `pairs` has each value followed by padding. */
static double *mine, *found, *pairs;
static cgsize_t *numbers, *offsets, *found_numbers;

#define IN_PAIRS RealDouble, 2, SIZES(2, own), SIZES(1, 1), SIZES(1, own), pairs
#define CHECK_FOUND() (CHECK(!own || !memcmp(found, mine, own * sizeof *mine)), own ? *found = -1 : 0)
#define CHECK_PAIRS() (CHECK(!own || (pairs[0] == first && pairs[1] == -1)), own ? pairs[0] = -1 : 0)

static void share(int backwards) {
  int busy = ranks > 1 ? ranks - 1 : 1, turn = backwards ? busy - 1 - rank : rank;
  first = rank < busy ? 1 + turn * COUNT / busy : backwards ? 1 : 10;
  last = rank < busy ? (turn + 1) * COUNT / busy : first - 1;
  own = last - first + 1;
  free(mine), free(found), free(pairs), free(numbers), free(offsets), free(found_numbers);
  mine = found = pairs = NULL, numbers = offsets = found_numbers = NULL;
  if (!own) return;
  mine = malloc(own * sizeof *mine), found = malloc(own * sizeof *found), pairs = malloc(2 * own * sizeof *pairs);
  numbers = malloc(4 * own * sizeof *numbers), found_numbers = malloc(4 * own * sizeof *numbers);
  offsets = malloc((own + 1) * sizeof *offsets);
  for (cgsize_t i = 0; i < own; i++) pairs[2 * i] = mine[i] = first + i, pairs[2 * i + 1] = -1;
  for (cgsize_t i = 0; i < 4 * own; i++) numbers[i] = first + i % own;
  for (cgsize_t i = 0; i <= own; i++) offsets[i] = 3 * (first - 1 + i);
}

static void write_arrays(int file) {
  const char *names[] = {"CoordinateX", "CoordinateY", "CoordinateZ"};
  const void *buffers[] = {mine};
  OK(cg_sol_write(file, 1, 1, "Flow", Vertex, &number));
  OK(cg_particle_write(file, 1, "Spray", COUNT, &number));
  OK(cg_particle_sol_write(file, 1, 1, "Drops", &number));
  OK(cg_goto(file, 1, NULL)), OK(cg_user_data_write("Mine")), OK(cg_gorel(file, "Mine", 0, NULL));
  for (int a = 0; a < 3; a++) {
    OK(cgp_coord_write(file, 1, 1, RealDouble, names[a], &number));
    OK(cgp_field_write(file, 1, 1, 1, RealDouble, names[a], &number));
    OK(cgp_particle_coord_write(file, 1, 1, RealDouble, names[a], &number));
    OK(cgp_particle_field_write(file, 1, 1, 1, RealDouble, names[a], &number));
    OK(cgp_array_write(names[a], RealDouble, 1, SIZES(COUNT), &number)), CHECK(number == a + 1);
  }
  OK(cgp_coord_write_data(file, 1, 1, 1, low, high, mine));
  OK(cgp_coord_general_write_data(file, 1, 1, 2, low, high, IN_PAIRS));
  OK(cgp_coord_multi_write_data(file, 1, 1, (int[]){3}, low, high, 1, buffers));
  OK(cgp_field_write_data(file, 1, 1, 1, 1, own ? low : NULL, own ? high : NULL, mine));
  OK(cgp_field_general_write_data(file, 1, 1, 1, 2, low, high, IN_PAIRS));
  OK(cgp_field_multi_write_data(file, 1, 1, 1, (int[]){3}, low, high, 1, own ? buffers : NULL));
  OK(cgp_particle_coord_write_data(file, 1, 1, 1, low, high, own ? (void *)mine : name));
  OK(cgp_particle_coord_general_write_data(file, 1, 1, 2, low, high, IN_PAIRS));
  OK(cgp_particle_coord_multi_write_data(file, 1, 1, (int[]){3}, low, high, 1, buffers));
  OK(cgp_particle_field_write_data(file, 1, 1, 1, 1, low, high, mine));
  OK(cgp_particle_field_general_write_data(file, 1, 1, 1, 2, low, high, IN_PAIRS));
  OK(cgp_particle_field_multi_write_data(file, 1, 1, 1, (int[]){3}, low, high, 1, buffers));
  OK(cgp_array_general_write_data(2, low, high, IN_PAIRS));
  OK(cgp_array_multi_write_data(file, (int[]){3}, low, high, 1, buffers));
  OK(cgp_pio_mode(CGP_INDEPENDENT));
  if (own) OK(cgp_array_write_data(1, low, high, mine));
  OK(cgp_pio_mode(CGP_COLLECTIVE));
}

static void check_arrays(int file) {
  void *buffers[] = {found};
  OK(cg_goto(file, 1, "UserDefinedData_t", 1, NULL));
  for (int a = 1; a <= 3; a++) {
    OK(cgp_coord_read_data(file, 1, 1, a, low, high, found)), CHECK_FOUND();
    OK(cgp_coord_general_read_data(file, 1, 1, a, low, high, IN_PAIRS)), CHECK_PAIRS();
    OK(cgp_coord_multi_read_data(file, 1, 1, &a, low, high, 1, buffers)), CHECK_FOUND();
    OK(cgp_field_read_data(file, 1, 1, 1, a, low, high, found)), CHECK_FOUND();
    OK(cgp_field_general_read_data(file, 1, 1, 1, a, low, high, IN_PAIRS)), CHECK_PAIRS();
    OK(cgp_field_multi_read_data(file, 1, 1, 1, &a, low, high, 1, own ? buffers : NULL)), CHECK_FOUND();
    OK(cgp_particle_coord_read_data(file, 1, 1, a, low, high, found)), CHECK_FOUND();
    OK(cgp_particle_coord_general_read_data(file, 1, 1, a, low, high, IN_PAIRS)), CHECK_PAIRS();
    OK(cgp_particle_coord_multi_read_data(file, 1, 1, &a, low, high, 1, buffers)), CHECK_FOUND();
    OK(cgp_particle_field_read_data(file, 1, 1, 1, a, low, high, found)), CHECK_FOUND();
    OK(cgp_particle_field_general_read_data(file, 1, 1, 1, a, low, high, IN_PAIRS)), CHECK_PAIRS();
    OK(cgp_particle_field_multi_read_data(file, 1, 1, 1, &a, low, high, 1, buffers)), CHECK_FOUND();
    OK(cgp_array_read_data(a, low, high, found)), CHECK_FOUND();
    OK(cgp_array_general_read_data(a, low, high, IN_PAIRS)), CHECK_PAIRS();
    OK(cgp_array_multi_read_data(file, &a, low, high, 1, buffers)), CHECK_FOUND();
  }
  OK(cgp_pio_mode(CGP_INDEPENDENT));
  if (own) OK(cgp_coord_read_data(file, 1, 1, 1 + rank, low, high, found)), CHECK_FOUND();
  OK(cgp_pio_mode(CGP_COLLECTIVE));
}

static void go_to_the_list(int file) {
  OK(cg_golist(file, 1, 4, (char *[]){"Zone_t", "ZoneBC_t", "BC_t", "PointList"}, (int[]){1, 1, 1, 0}));
}

static void write_elements(int file) {
  cgsize_t *triples = own ? found_numbers : NULL;
  for (cgsize_t i = 0; i < 3 * own; i++) triples[i] = first + i / 3;
  OK(cgp_section_write(file, 1, 1, "Points", NODE, 1, COUNT, 0, &number));
  OK(cgp_elements_write_data(file, 1, 1, 1, first, last, numbers));
  OK(cgp_parent_data_write(file, 1, 1, 1, first, last, numbers));
  OK(cgp_poly_section_write(file, 1, 1, "Faces", NGON_n, COUNT + 1, 2 * COUNT, 3 * COUNT, 0, &number));
  OK(cgp_poly_elements_write_data(file, 1, 1, 2, COUNT + first, COUNT + last, triples, offsets));
  OK(cgp_parentelements_write_data(file, 1, 1, 2, COUNT + first, COUNT + last, numbers));
  OK(cg_boco_write(file, 1, 1, "Wall", BCTypeNull, PointList, COUNT, NULL, &number));
  go_to_the_list(file);
  OK(cgp_ptlist_write_data(file, first, last, numbers));
}

static void check_elements(int file) {
  cgsize_t *found_offsets = calloc(own + 1, sizeof *found_offsets);
  OK(cgp_elements_read_data(file, 1, 1, 1, first, last, found_numbers));
  CHECK(!own || !memcmp(found_numbers, numbers, own * sizeof *numbers));
  for (int section = 0; section < 2; section++) {
    OK(cgp_parentelements_read_data(file, 1, 1, 1 + section, section * COUNT + first, section * COUNT + last, found_numbers));
    CHECK(!own || !memcmp(found_numbers, numbers, 2 * own * sizeof *numbers));
  }
  OK(cgp_poly_elements_read_data_offsets(file, 1, 1, 2, COUNT + first, COUNT + last, found_offsets));
  CHECK(found_offsets[own] == 3 * last);
  OK(cgp_poly_elements_read_data_elements(file, 1, 1, 2, COUNT + first, COUNT + last, found_offsets, found_numbers));
  CHECK(!own || (found_numbers[2] == first && found_numbers[3 * own - 1] == last));
  go_to_the_list(file);
  OK(cgp_ptlist_read_data(file, first, last, found_numbers));
  CHECK(!own || !memcmp(found_numbers, numbers, own * sizeof *numbers));
  free(found_offsets);
}

/* Rank 0 changes one value in place, and the checksums must follow. */
static void modify(void) {
  double value = -7;
  int file = open_file("shared.cgns", CG_MODE_MODIFY);
  OK(cgp_field_write_data(file, 1, 1, 1, 1, SIZES(5), SIZES(5), rank ? NULL : &value));
  close_file(file);
  double *all = malloc(COUNT * sizeof *all);
  file = open_file("shared.cgns", CG_MODE_READ);
  OK(cgp_field_read_data(file, 1, 1, 1, 1, SIZES(1), SIZES(COUNT), all));
  CHECK(all[3] == 4 && all[4] == -7 && all[COUNT - 1] == COUNT);
  close_file(file);
  free(all);
}

int main(int argc, char **argv) {
  MPI_Info info;
  MPI_Comm copy;
  begin(argc, argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Info_create(&info), MPI_Info_set(info, "cb_nodes", "1");
  OK(cgp_mpi_comm(copy)), OK(cgp_mpi_info(info));
  MPI_Info_free(&info);
  share(0);
  int file = new_zone("shared.cgns", COUNT, 1);
  write_arrays(file), write_elements(file);
  close_file(file);
  share(1);
  file = open_file("shared.cgns", CG_MODE_READ);
  check_arrays(file), check_elements(file);
  close_file(file);
  modify();
  MPI_Comm_free(&copy);
  return end();
}
