/* The cgio functions, in HDF5 and in ADF. */
#include <cgns_io.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support.h"

/* No header declares these. */
void cgi_error(const char *format, ...);
int cgi_posit_id(double *id);
int cgi_get_nodes(double parent, const char *label, int *count, double **ids);
extern struct {
  char hdf5_access[64];
} ctx_cgio;

enum { LONG = 600 };

static int file;
static double root;

static void open_plain(const char *path, int mode, int type) {
  OK(cgio_open_file(path, mode, type, &file)), OK(cgio_get_root_id(file, &root));
}

static double at(const char *path) {
  double id;
  OK(cgio_get_node_id(file, root, path, &id));
  return id;
}

static void create(int type) {
  double id, table, list[LONG];
  for (int item = 0; item < LONG; item++) list[item] = item;
  open_plain("a.cgns", CGIO_MODE_WRITE, type);
  OK(cgio_create_node(file, root, "Outer", &id)), OK(cgio_set_label(file, id, "Group_t"));
  CHECK(cgio_create_node(file, root, "Outer", &table));
  CHECK(cgio_error_message(other) && strlen(other) <= CGIO_MAX_ERROR_LENGTH);
  OK(cgio_new_node(file, id, "List", "List_t", "R8", 1, SIZES(LONG), list, &table));
  OK(cgio_write_block_data(file, table, 2, 3, (double[]){-1, -2}));
  OK(cgio_create_node(file, id, "Table", &table)), OK(cgio_set_dimensions(file, table, "I4", 2, SIZES(3, 2)));
  OK(cgio_write_all_data(file, table, (int[]){1, 2, 3, 4, 5, 6}));
  OK(cgio_write_data(file, table, SIZES(1, 2), SIZES(3, 2), SIZES(2, 1), 1, SIZES(4), SIZES(1), SIZES(4), SIZES(3),
                     (int[]){40, 0, 0, 60}));
  OK(cgio_create_link(file, root, "Near", "", "/Outer/Table", &id)), OK(cgio_flush_to_disk(file));
  OK(cgio_create_node(file, root, "Spare", &id));
  OK(cgio_close_file(file));
}

static void inspect(int type) {
  int count, axes, found[6];
  char names[2][33];
  double ids[2], list[3];
  cglong_t bytes;
  cgsize_t shape[2];
  OK(cgio_check_file("a.cgns", &number)), CHECK(number == type);
  open_plain("a.cgns", CGIO_MODE_READ, CGIO_FILE_NONE);
  OK(cgio_get_file_type(file, &number)), CHECK(number == type);
  OK(cgio_library_version(file, name)), OK(cgio_file_version(file, name, other, other + 100));
  CHECK(strstr(name, type == CGIO_FILE_ADF ? "ADF" : "HDF5"));
  OK(cgio_number_children(file, root, &count)), CHECK(count == 3);
  OK(cgio_children_names(file, at("Outer"), 1, 2, 33, &count, *names)), CHECK(count == 2), IS(names[1], "Table");
  OK(cgio_children_ids(file, root, 2, 2, &count, ids)), CHECK(count == 2);
  OK(cgio_is_link(file, ids[0], &number)), CHECK(number > 0);
  OK(cgio_link_size(file, ids[0], &count, &number)), CHECK(count == 0 && number == 12 + (type == CGIO_FILE_HDF5));
  OK(cgio_get_link(file, ids[0], name, other)), IS(other, "/Outer/Table");
  OK(cgio_get_data_type(file, ids[0], name)), IS(name, "I4");
  OK(cgio_get_dimensions(file, ids[0], &axes, shape)), CHECK(axes == 2), HOLDS(shape, cgsize_t, 3, 2);
  OK(cgio_get_data_size(file, ids[0], &bytes)), CHECK(bytes == 24);
  OK(cgio_read_all_data_type(file, ids[0], "I4", found)), HOLDS(found, int, 1, 2, 3, 40, 5, 60);
  OK(cgio_read_data_type(file, ids[0], SIZES(1, 1), SIZES(3, 2), SIZES(2, 1), "I4", 1, SIZES(6), SIZES(1), SIZES(4), SIZES(1),
                         found));
  HOLDS(found, int, 1, 3, 40, 60);
  OK(cgio_read_block_data_type(file, at("Outer/List"), 2, 4, "R8", list)), HOLDS(list, double, -1, -2, 3);
  CHECK(cgio_read_block_data_type(file, at("Outer/List"), 2, LONG + 1, "R8", list));
  CHECK(cgio_set_label(file, ids[1], "New_t") == CGIO_ERR_READ_ONLY);
  cgio_error_code(&number, &count), CHECK(number == CGIO_ERR_READ_ONLY);
  OK(cgio_release_id(file, ids[0])), OK(cgio_close_file(file));
  CHECK(cgio_close_file(file) == CGIO_ERR_BAD_CGIO);
}

/* Old nodes are renamed, and moved under a new one and under each other. */
static void rearrange(void) {
  double fresh, list[2];
  open_plain("a.cgns", CGIO_MODE_MODIFY, CGIO_FILE_NONE);
#ifdef PARCGNS
  /* A link names a path, and does not follow its target to another. */
  OK(cgio_set_name(file, at("Outer"), at("Outer/Table"), "Away")), CHECK(cgio_get_label(file, at("Near"), name));
  OK(cgio_set_name(file, at("Outer"), at("Outer/Away"), "Table")), OK(cgio_get_label(file, at("Near"), name));
#endif
  OK(cgio_delete_node(file, root, at("Near"))), OK(cgio_create_node(file, root, "Fresh", &fresh));
  OK(cgio_set_name(file, at("Outer"), at("Outer/List"), "Row")), OK(cgio_set_label(file, at("Outer/Row"), "Row_t"));
  OK(cgio_move_node(file, at("Outer"), at("Outer/Row"), at("Spare"))), OK(cgio_move_node(file, root, at("Spare"), fresh));
  OK(cgio_copy_node(file, at("Fresh/Spare/Row"), file, at("Outer/Table")));
#ifdef PARCGNS
  CHECK(cgio_move_node(file, root, fresh, at("Fresh/Spare")));
  OK(cgio_write_data_type(file, at("Outer/Table"), SIZES(1), SIZES(LONG), SIZES(LONG - 1), "I4", 1, SIZES(2), SIZES(1), SIZES(2),
                          SIZES(1), (int[]){7, 8}));
  OK(cgio_set_dimensions(file, fresh, "R4", 1, SIZES(1))), OK(cgio_write_all_data_type(file, fresh, "R8", (double[]){0.5}));
#endif
  OK(cgio_close_file(file));

  open_plain("a.cgns", CGIO_MODE_MODIFY, CGIO_FILE_NONE);
  OK(cgio_compress_file(file, "a.cgns"));
  open_plain("a.cgns", CGIO_MODE_READ, CGIO_FILE_NONE);
  OK(cgio_number_children(file, root, &number)), CHECK(number == 2);
  OK(cgio_get_label(file, at("Fresh/Spare/Row"), name)), IS(name, "Row_t");
  OK(cgio_read_block_data_type(file, at("Fresh/Spare/Row"), 2, 3, "R8", list)), HOLDS(list, double, -1, -2);
#ifdef PARCGNS
  OK(cgio_read_block_data_type(file, at("Outer/Table"), LONG - 1, LONG, "R8", list)), HOLDS(list, double, LONG - 2, 8);
#endif
  OK(cgio_close_file(file));
}

/* The linked file is in the working directory, and not beside the link. */
static void follow_links(int type) {
  int copy;
  double id;
  mkdir("far", 0700);
  open_plain("far/b.cgns", CGIO_MODE_WRITE, type);
  OK(cgio_create_link(file, root, "Far", "a.cgns", "/Fresh", &id));
  OK(cgio_get_label(file, at("Far/Spare/Row"), name)), IS(name, "Row_t");
  OK(cgio_close_file(file));
  open_plain("far/b.cgns", CGIO_MODE_READ, CGIO_FILE_NONE);
  OK(cgio_open_file("c.cgns", CGIO_MODE_WRITE, type, &copy)), OK(cgio_copy_file(file, copy, 1));
  OK(cgio_close_file(copy)), OK(cgio_close_file(file));
  open_plain("c.cgns", CGIO_MODE_READ, CGIO_FILE_NONE);
  OK(cgio_is_link(file, at("Far"), &number)), CHECK(number == 0), at("Far/Spare/Row");
  OK(cgio_close_file(file));
  CHECK(cgio_find_file(NULL, "b.cgns", CGIO_FILE_NONE, 700, other) == CGIO_ERR_NOT_FOUND);
  OK(cgio_path_add("far")), OK(cgio_find_file(NULL, "b.cgns", type, 700, other)), IS(other, "far/b.cgns");
  OK(cgio_path_delete("far"));
}

static void standard_calls(void) {
  double id, *ids;
  OK(cg_set_file_type(CG_FILE_ADF));
  int mesh = new_zone("adf.cgns", 8, 1);
  OK(cg_save_as(mesh, "hdf5.cgns", CG_FILE_HDF5, 0)), close_file(mesh);
  OK(cg_is_cgns("adf.cgns", &number)), CHECK(number == CG_FILE_ADF);
  OK(cg_set_file_type(CG_FILE_HDF5));

  OK(cgio_configure(CG_CONFIG_HDF5_DISKLESS, (void *)1));
  mesh = open_file("hdf5.cgns", CG_MODE_MODIFY);
  OK(cg_base_write(mesh, "Lost", 3, 3, &number));
  /* A renamed node keeps its number. */
  OK(cg_get_cgio(mesh, &file)), OK(cg_root_id(mesh, &root)), OK(cg_base_id(mesh, 1, &id));
  OK(cgio_set_name(file, root, id, "Renamed")), OK(cg_nzones(mesh, 1, &number)), CHECK(number == 1);
  close_file(mesh);
  close_file(new_zone("never.cgns", 8, 1)), CHECK(access("never.cgns", F_OK));
  OK(cg_configure(CG_CONFIG_HDF5_DISKLESS, NULL));
  mesh = open_file("hdf5.cgns", CG_MODE_READ);
  OK(cg_nbases(mesh, &number)), CHECK(number == 1);
  OK(cg_goto(mesh, 1, NULL)), OK(cgi_posit_id(&id));
  OK(cgi_get_nodes(id, "Zone_t", &number, &ids)), CHECK(number == 1), OK(cg_free(ids));
  close_file(mesh);
#ifdef PARCGNS
  float version;
  OK(parcgns_set_options("cgns_version=4.5.0"));
  mesh = new_zone("new.cgns", 8, 1);
  OK(cg_version(mesh, &version)), CHECK(version == 4.5), close_file(mesh);
#endif
}

#ifdef PARCGNS
/* A compressed array that is only partly written can be read, written with strides, and copied into ADF. */
static void compressed(void) {
  enum { LARGE = 100000 };
  double id, list[4];
  int copy;
  OK(parcgns_set_options("compression=deflate"));
  open_plain("packed.cgns", CGIO_MODE_WRITE, CGIO_FILE_HDF5);
  OK(cgio_create_node(file, root, "List", &id)), OK(cgio_set_dimensions(file, id, "R8", 1, SIZES(LARGE)));
  OK(cgio_write_block_data(file, id, 1, 3, (double[]){1, 2, 3}));
  if (getenv("PARCGNS_OPTIONS") && strstr(getenv("PARCGNS_OPTIONS"), "backend=hdf5")) {
    CHECK(cgio_read_block_data_type(file, id, 1, 3, "R8", list)), SAYS("libhdf5 has not finished writing it");
    OK(cgio_close_file(file)), OK(parcgns_reset_options());
    return;
  }
  OK(cgio_read_data_type(file, id, SIZES(1), SIZES(3), SIZES(2), "R8", 1, SIZES(2), SIZES(1), SIZES(2), SIZES(1), list));
  HOLDS(list, double, 1, 3);
  OK(cgio_write_data(file, id, SIZES(2), SIZES(4), SIZES(2), 1, SIZES(2), SIZES(1), SIZES(2), SIZES(1), (double[]){-2, -4}));
  OK(cgio_read_block_data_type(file, id, 1, 4, "R8", list)), HOLDS(list, double, 1, -2, 3, -4);
  OK(cgio_write_block_data(file, id, 1, 1, (double[]){-1}));
  OK(cgio_open_file("plain.cgns", CGIO_MODE_WRITE, CGIO_FILE_ADF, &copy)), OK(cgio_copy_file(file, copy, 0));
  OK(cgio_close_file(copy)), OK(cgio_close_file(file));
  for (int type = 0; type < 2; type++) {
    open_plain(type ? "plain.cgns" : "packed.cgns", CGIO_MODE_READ, CGIO_FILE_NONE);
    OK(cgio_read_block_data_type(file, at("List"), 1, 4, "R8", list)), HOLDS(list, double, -1, -2, 3, -4);
    OK(cgio_close_file(file));
  }
  OK(parcgns_reset_options());
}
#endif

int main(int argc, char **argv) {
  begin(argc, argv);
  cglong_t count;
  cgsize_t shape[1];
  if (argc > 2 && !strcmp(argv[2], "leave")) {
    static double zeros[LONG];
    OK(cg_goto(open_file("hdf5.cgns", CG_MODE_MODIFY), 1, NULL)), OK(cg_user_data_write("Notes"));
    OK(cg_goto(1, 1, "Notes", 0, NULL)), OK(cg_array_write("Zeros", RealDouble, 1, SIZES(LONG), zeros));
    return 0;
  }
  if (argc > 2) cgio_error_abort(argv[2][0] == 'a'), cgio_close_file(99), cgio_error_exit("by hand");
  for (int type = CGIO_FILE_ADF; type <= CGIO_FILE_HDF5; type++) {
    OK(cgio_is_supported(type));
    create(type), inspect(type), rearrange(), follow_links(type);
  }
  standard_calls();
#ifdef PARCGNS
  compressed();
#endif
  CHECK(cgio_compute_data_size("X8", 2, SIZES(3, 2), &count) == 16 && count == 6);
  OK(cgio_check_dimensions(1, &count)), OK(cgio_copy_dimensions(1, &count, shape)), CHECK(*shape == 6);
  cgi_error("fault %d", 7), IS(cg_get_error(), "fault 7");
  strcpy(ctx_cgio.hdf5_access, "PARALLEL");
  cgio_cleanup();
  return end();
}
