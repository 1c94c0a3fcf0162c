/* Changes a base with very many descriptors, named Note0, Note1 and so on: wide serial COUNT */
#include "support.h"

int main(int argc, char **argv) {
  begin(argc, argv);
  int count = atoi(argv[2]), file = open_file("a.cgns", CG_MODE_MODIFY);
  OK(cg_goto(file, 1, "end"));
  OK(cg_ndescriptors(&number));
  CHECK(number == count);
  for (int note = 0; note < count; note += 200) {
    sprintf(name, "Note%d", note);
    OK(cg_delete_node(name));
    sprintf(name, "Later%d", note);
    OK(cg_descriptor_write(name, "added"));
  }
  close_file(file);
  return end();
}
