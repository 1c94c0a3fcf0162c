# PETSC_DIR, and PETSC_ARCH if it has one, name a PETSc that was configured with parcgns.
VPATH := $(dir $(lastword $(MAKEFILE_LIST)))

include $(PETSC_DIR)/lib/petsc/conf/variables
include $(PETSC_DIR)/lib/petsc/conf/rules
