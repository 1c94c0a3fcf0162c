! A program in fixed form, with the include files and no interface.
      program old
      implicit none
#include "cgnstypes_f.h"
      include 'cgnslib_f.h'
      include 'cgns_io_f.h'
      include 'cgnswin_f.h'
      integer file, number, ier, kind, ordinal
      cgsize_t sizes(3)
      cgid_t id
      real x(4), found(4)
      character*(CGIO_MAX_NAME_LENGTH) name, label
      data sizes /4, 1, 0/, x /1, 2, 3, 4/

      call cg_open_f('old.cgns', MODE_WRITE, file, ier)
      call cg_base_write_f(file, 'Base', 3, 3, number, ier)
      call cg_zone_write_f(file, 1, 'Zone', sizes, Unstructured,
     &    number, ier)
      call cg_coord_write_f(file, 1, 1, RealSingle, 'CoordinateX', x,
     &    number, ier)
      call cg_goto_f(file, 1, ier, 'end')
      call cg_user_data_write_f('endwall', ier)
      call cg_gorel_f(file, ier, 'endwall', 0, 'end')
      call cg_user_data_write_f('Inner', ier)
      call cg_gorel_f(file, ier, 'Inner', 0)
      call cg_ordinal_write_f(7, ier)
      if (ier .ne. ALL_OK) call cg_error_exit_f
      call cg_close_f(file, ier)

      call cg_open_f('old.cgns', MODE_READ, file, ier)
      label = 'UserDefinedData_t'
      call cg_goto_f(file, 1, ier, 'endwall', 0, label, 1, '.', 0,
     &    '..', 0, 'Inner', 0, 'end')
      call cg_ordinal_read_f(ordinal, ier)
      if (ier .ne. ALL_OK) call cg_error_exit_f
      call cg_goto_f(file, 1, ier, 'Zone_t', 2, 'end')
      if (ordinal .ne. 7 .or. ier .ne. NODE_NOT_FOUND) stop 2
      call cg_zone_read_f(file, 1, 1, name, sizes, ier)
      call cg_zone_type_f(file, 1, 1, kind, ier)
      if (name .ne. 'Zone') stop 3
      if (ZoneTypeName(kind) .ne. 'Unstructured') stop 4
      call cg_coord_read_f(file, 1, 1, 'CoordinateX', RealSingle,
     &    sizes(2), sizes(1), found, ier)
      if (any(nint(found) .ne. nint(x))) stop 5
      call cg_zone_id_f(file, 1, 1, id, ier)
      call cg_get_cgio_f(file, number, ier)
      call cgio_get_label_f(number, id, label, ier)
      if (label .ne. 'Zone_t') stop 6
      call cg_close_f(file, ier)

!     2 is CG_CONFIG_COMPRESS, which only the module names.
      ordinal = 5
      call cg_configure_f(2, loc(ordinal), ier)
      call cg_get_compress_f(number, ier)
      if (number .ne. 5) stop 7
      print '(a)', 'passed'
      end
