/* Bad arguments, settings and errors. In parallel, a fault on one rank is an error on all. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support.h"

static const double X[100] = {1, 2, 3};
static int handled;

static void handler(int is_error, char *message) {
  handled += is_error && !strcmp(message, cg_get_error());
}

static void bad_arguments(void) {
  cgsize_t sizes[3];
  double x;
  int file, closed = new_zone("a.cgns", 100, 1), culprit = rank == ranks - 1;
  close_file(closed);
  REFUSED(cg_open("missing.cgns", CG_MODE_READ, &file), "missing.cgns: cannot be opened: No such file");
  CHECK(file == 0 && parcgns_error_kind() == PARCGNS_ERROR_NOT_FOUND);
  CHECK(parcgns_error_os_code() == ENOENT && !strncmp(parcgns_error_cause(), "cannot be opened", 16));
  REFUSED(cg_is_cgns(".", &number), "is a directory"), CHECK(number == CG_FILE_NONE);
  REFUSED(cg_open(NULL, CG_MODE_READ, &file), "`path` is a null pointer");
  REFUSED(cg_open("a.cgns", CG_MODE_READ, NULL), "`file` is a null pointer");
  REFUSED(cg_open("a.cgns", 7, &file), "`mode` cannot be 7");

  file = open_file("a.cgns", CG_MODE_MODIFY);
  REFUSED(cg_nbases(closed, &number), "has been closed");
  REFUSED(cg_close(closed), "has been closed");
  REFUSED(cg_nbases(0, &number), "file number 0 is not open");
  REFUSED(cg_nbases(file, NULL), "cg_nbases: the argument `count` is a null pointer");
  REFUSED(cg_zone_read(file, 1, 2, name, sizes), "a.cgns: /Base has no Zone_t number 2; it has 1");
  REFUSED(cg_zone_read(file, -1, 1, name, sizes), "no CGNSBase_t number -1");
  REFUSED(cg_zone_write(file, 1, "A name of far more than thirty-two bytes", SIZES(1, 1, 0), Unstructured, &number), "CGNS allows 32");
  REFUSED(cg_zone_write(file, 1, "Z", SIZES(-1, 1, 0), Unstructured, &number), "negative size");
  REFUSED(cg_sol_write(file, 1, 1, "Flow", (GridLocation_t)99, &number), "`location` cannot be 99");
  REFUSED(cg_section_write(file, 1, 1, "S", MIXED, 1, 1, 0, sizes, &number), "`poly`");
  REFUSED(cg_section_write(file, 1, 1, "S", HEXA_8, 5, 4, 0, sizes, &number), "the elements 5 to 4");
  REFUSED(cg_npe(ElementTypeNull, &number), "`element_type` cannot be 0");
  REFUSED(cg_coord_partial_write(file, 1, 1, RealDouble, "CoordinateX", SIZES(1), SIZES(1), culprit ? NULL : X, &number), "`values` is a null pointer");
  CHECK(parcgns_error_rank() == ranks - 1 && *parcgns_error_host());
  REFUSED(cg_base_write(file, culprit ? NULL : "Other", 3, 3, &number), "`name` is a null pointer");
  OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", X, &number));
  REFUSED(cgp_coord_read_data(file, 1, 1, 1, SIZES(100), SIZES(100 + culprit), &x), "has the indices [1] to [100]");
  IS(parcgns_error_file(), "a.cgns"), IS(parcgns_error_node(), "/Base/Zone/GridCoordinates/CoordinateX");
  REFUSED(cg_coord_read(file, 1, 1, "CoordinateX", Character, SIZES(1), SIZES(1), &x), "from R8 to C1");
  OK(cg_goto(file, 1, "Zone_t", 1, NULL));
  CHECK(cg_rind_write((int[]){1, 1}) == CG_INCORRECT_PATH && parcgns_error_kind() == PARCGNS_ERROR_MISPLACED);
  if (ranks > 1) {
    REFUSED(cg_descriptor_write("Rank", rank ? "some" : "first"), "the ranks disagree");
    REFUSED(cg_coord_write(file, 1, 1, RealDouble, "CoordinateY", culprit ? X : (double[100]){0}, &number), "a whole value with CRC");
  }
  close_file(file);
  REFUSED(cg_narrays(&number), "there is no position");

  file = open_file("a.cgns", CG_MODE_READ);
  REFUSED(cg_base_write(file, "Other", 3, 3, &number), "is open for reading only");
  OK(cg_ncoords(file, 1, 1, &number)), CHECK(number == 1);
  close_file(file);

  char *long_name = calloc(5000, 1);
  REFUSED(cg_open(memset(long_name, 'a', 4999), CG_MODE_READ, &file), "File name too long");
  CHECK(strlen(cg_get_error()) < 2048);
  free(long_name);
}

static long size_with_zeros(void) {
  struct stat about;
  double *zeros = calloc(100000, sizeof *zeros);
  int file = new_zone("zeros.cgns", 100000, 1);
  OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", zeros, &number));
  close_file(file);
  free(zeros);
  CHECK(!stat("zeros.cgns", &about));
  return about.st_size;
}

static void settings(void) {
  cgsize_t first, last;
  OK(cg_configure(CG_CONFIG_HDF5_COMPRESS, (void *)1)), CHECK(size_with_zeros() < 100000);
  OK(cg_configure(CG_CONFIG_RESET, (void *)CG_CONFIG_RESET_HDF5)), CHECK(size_with_zeros() > 800000);
  OK(cg_configure(CG_CONFIG_HDF5_ALIGNMENT, (size_t[]){500000, 4 << 20})), CHECK(size_with_zeros() > 4 << 20);
  OK(parcgns_set_options(" Compression = Deflate ")), CHECK(size_with_zeros() < 100000);
  OK(parcgns_reset_options()), CHECK(size_with_zeros() < 900000);
  REFUSED(parcgns_set_options("strip_size=1M"), "did you mean \"stripe_size\"");
  OK(cg_configure(CG_CONFIG_HDF5_SIEVE_BUF_SIZE, (void *)4096));
  REFUSED(cg_configure(CG_CONFIG_HDF5_ALIGNMENT, NULL), "null pointer");
  REFUSED(cg_configure(77, NULL), "no setting number 77");
  OK(cg_set_file_type(CG_FILE_HDF5)), REFUSED(cg_set_file_type(CG_FILE_ADF2), "is not written");
  OK(cg_set_compress(1)), OK(cg_get_compress(&number)), CHECK(number == 1);
  REFUSED(cgp_pio_mode((PIOmode_t)5), "not 5");
  REFUSED(cgp_mpi_comm(MPI_COMM_NULL), parallel ? "MPI_COMM_NULL" : "MPI is not running");
  OK(parcgns_even_share(2, 2, 3, &first, &last)), CHECK(first == 3 && last == 2);
  OK(cg_error_handler(handler)), CHECK(cg_close(0) == CG_ERROR && handled == 1);
  OK(cg_configure(CG_CONFIG_ERROR, NULL)), CHECK(cg_close(0) == CG_ERROR && handled == 1);
  cg_error_print();
}

static void link_path(void) {
  mkdir("elsewhere", 0777);
  int file = new_zone("elsewhere/mesh.cgns", 100, 1);
  OK(cg_coord_write(file, 1, 1, RealDouble, "CoordinateX", (double[100]){0}, &number));
  close_file(file);
  file = new_zone("b.cgns", 100, 1);
  OK(cg_goto(file, 1, "Zone_t", 1, NULL));
  OK(cg_link_write("GridCoordinates", "mesh.cgns", "/Base/Zone/GridCoordinates"));
  close_file(file);
  for (int found = 0; found < 2; found++) {
    OK(cg_set_path("/nowhere"));
    if (found) OK(cg_add_path("elsewhere"));
    file = open_file("b.cgns", CG_MODE_READ);
    OK(cg_nsols(file, 1, 1, &number));
    found ? OK(cg_ncoords(file, 1, 1, &number)) : REFUSED(cg_ncoords(file, 1, 1, &number), "that file is missing");
    close_file(file);
  }
}

static void discarding(void) {
  int file = new_zone("a.cgns", 5, 1);
  OK(parcgns_abandon(file));
  file = new_zone("a.cgns", 5, 1);
  OK(cgp_coord_write(file, 1, 1, RealDouble, "CoordinateX", &number));
  REFUSED(cgp_coord_write_data(file, 1, 1, 1, SIZES(1), SIZES(rank ? 5 : 6), X), "was given [1] to [6]");
  REFUSED(cgp_close(file), "the new file is discarded, and the old one, if any, is kept");
  cgsize_t sizes[3];
  file = open_file("a.cgns", CG_MODE_READ);
  OK(cg_zone_read(file, 1, 1, name, sizes)), CHECK(sizes[0] == 100);
  close_file(file);
}

/* Several ranks read ADF, but cannot change it. The file stays as it was, and free for one process. */
static void adf_on_several_ranks(void) {
  int file;
  if (ranks == 1) return;
  OK(cg_set_file_type(CG_FILE_ADF));
  if (rank == 0) OK(cg_open("adf.cgns", CG_MODE_WRITE, &file)), OK(cg_base_write(file, "Base", 3, 3, &number)), OK(cg_close(file));
  MPI_Barrier(MPI_COMM_WORLD);
  REFUSED(cgp_open("adf.cgns", CG_MODE_MODIFY, &file), "is in ADF, which only one process can write");
  if (rank == 1) OK(cg_open("adf.cgns", CG_MODE_MODIFY, &file)), OK(cg_base_write(file, "More", 3, 3, &number)), OK(cg_close(file));
  MPI_Barrier(MPI_COMM_WORLD);
  file = open_file("adf.cgns", CG_MODE_READ);
  OK(cg_nbases(file, &number)), CHECK(number == 2);
  close_file(file);
}

int main(int argc, char **argv) {
  begin(argc, argv);
  if (argc > 2) {
    new_zone("never.cgns", 1, 1);
    cg_close(99);
    parallel ? cgp_error_exit() : cg_error_exit();
  }
  bad_arguments(), settings(), link_path(), discarding(), adf_on_several_ranks();
  return end();
}
