! What only Fortran passes: padded strings, arrays of any rank, and moves. Also the routines that C lacks.
module handlers
  use, intrinsic :: iso_c_binding
  implicit none
  integer :: failures = 0
contains
  subroutine count_failure(is_error, message) bind(c)
    integer(c_int), value :: is_error
    character(kind=c_char) :: message(*)
    if (is_error == 1 .and. message(1) == 'c') failures = failures + 1
  end subroutine
end module

program arguments
  use, intrinsic :: iso_c_binding, only: c_funloc, c_null_funptr, c_size_t
  use cgns
  use parcgns
  use checks
  use handlers
  implicit none
  integer :: file, number
  character(len=16) :: ending

  call get_command_argument(1, ending)
  call cg_open_f('arguments.cgns', CG_MODE_WRITE, file, ier); call ok('open')
  call cg_base_write_f(file, 'Base', 3, 3, number, ier); call ok('base')
  call cg_zone_write_f(file, 1, 'Block', reshape(sizes([2, 2, 2, 1, 1, 1, 0, 0, 0]), [3, 3]), Structured, number, ier)
  call ok('zone')
  if (ending /= '') call end_badly()
  call constants()
  call arrays()
  call strings()
  call moves()
  call interfaces()
  call normals()
  call plain_nodes()
  call settings()
  call cg_close_f(file, ier); call ok('close')
  call c_functions()
  print '(a)', 'passed'

contains

  subroutine end_badly()
    if (ending == 'on-error') call cg_exit_on_error_f(1)
    if (ending == 'cgio-abort') call cgio_error_abort_f(1)
    if (ending(1:4) == 'cgio') then
      call cgio_close_file_f(99, ier)
    else
      call cg_close_f(99, ier)
    end if
    if (ending == 'exit') call cg_error_exit_f()
    if (ending == 'cgio-exit') call cgio_error_exit_f('by hand     ')
    call cg_error_print_f()
    stop
  end subroutine

  subroutine constants()
    number = HEXA_8
    call check(ElementTypeName(number) == 'HEXA_8' .and. ubound(ElementTypeName, 1) == HEXA_125, 'element names')
    call check(ElectricCurrentUnitsName(auCurrent) == 'a.u.' .and. BCTypeName(0) == 'Null', 'other names')
    call check(CG_BUILD_64BIT .eqv. bit_size(1_cgsize_t) == 64, 'the width')
    call check(all([cg_get_type(1), cg_get_type(1_cglong_t), cg_get_type(1.0), cg_get_type(1d0), &
        cg_get_type((1.0, 0.0)), cg_get_type((1d0, 0d0))] == &
        [Integer, LongInteger, RealSingle, RealDouble, ComplexSingle, ComplexDouble]), 'cg_get_type')
  end subroutine

  subroutine arrays()
    real(c_double) :: cube(2, 2, 2), wide(4, 2, 2), one
    complex :: waves(2), waves_found(2)
    character(len=32) :: names(2), names_found(2)
    cube = reshape([1, 2, 3, 4, 5, 6, 7, 8], shape(cube))
    call cg_coord_write_f(file, 1, 1, RealDouble, 'CoordinateX', cube, number, ier); call ok('rank 3')
    call cg_coord_write_f(file, 1, 1, RealSingle, 'CoordinateY', real(cube), number, ier); call ok('another type')
    wide = 0
    call cg_coord_read_f(file, 1, 1, 'CoordinateY', RealDouble, sizes([1, 1, 1]), sizes([2, 2, 2]), wide(::2, :, :), ier)
    call check(same([wide(::2, :, :)], [cube]) .and. same([wide(2::2, :, :)], [0 * cube]), 'a section with gaps')

    call cg_goto_f(file, 1, ier, 'end'); call ok('base')
    call cg_user_data_write_f('Own', ier); call ok('user data')
    call cg_gorel_f(file, ier, 'Own', 0, 'end'); call ok('by name')
    call cg_array_write_f('Number', RealDouble, 1, 1_cgsize_t, 2.5d0, ier); call ok('numbers for arrays')
    call cg_array_write_f('Rest', RealDouble, 1, 4_cgsize_t, cube(1, 1, 2), ier); call ok('from an element on')
    waves = [(1, 2), (3, 4)]
    call cg_array_write_f('Waves', ComplexSingle, 1, 2_cgsize_t, waves, ier); call ok('complex')
    names = [character(len=32) :: 'First', 'Other']
    call cg_array_write_f('Names', Character, 2, sizes([32, 2]), names, ier); call ok('strings as values')
    call cg_array_read_f(1, one, ier); call check(same([one], [2.5d0]), 'one number')
    call cg_array_read_f(2, wide, ier); call check(same(wide(:, 1, 1), [5d0, 6d0, 7d0, 8d0]), 'the rest')
    call cg_array_read_f(3, waves_found, ier); call check(all(abs(waves - waves_found) < 1e-6), 'waves')
    call cg_array_read_f(4, names_found, ier); call check(all(names == names_found), 'names')
  end subroutine

  subroutine strings()
    character(len=32) :: name
    character(len=4) :: short(3)
    character(len=:), allocatable :: text
    character(len=8) :: message
    integer(cgsize_t) :: zone_sizes(9)
    integer :: length
    call cg_goto_f(file, 1, ier, 'end'); call ok('base')
    call cg_descriptor_write_f(repeat('n', 33), 'text', ier); call refused('32')
    call cg_descriptor_write_f(repeat('n', 32) // repeat(' ', 100), repeat('long ', 20000), ier); call ok('padding')
    call cg_descriptor_write_f('Ended' // c_null_char // 'junk', '', ier); call ok('a NUL')
    call cg_descriptor_size_f(1, length, ier); call check(ier == CG_OK .and. length == 99999, 'descriptor size')
    text = repeat('?', length)
    call cg_descriptor_read_f(1, name, text, ier); call ok('an exact fit')
    call check(name == repeat('n', 32) .and. text == repeat('long ', 20000), 'descriptor')
    call cg_descriptor_read_f(1, name, text(2:), ier)
    call refused('cg_descriptor_read_f: `text` has 99998 characters, but needs 99999')
    call cg_descriptor_read_f(2, name, text, ier); call check(name == 'Ended' .and. text == '', 'an empty text')
    call cg_descriptor_size_f(3, length, ier); call check(ier /= CG_OK, 'no such descriptor')
    call cg_state_write_f('Sea level  ', ier); call ok('state')
    call cg_state_size_f(length, ier); call check(ier == CG_OK .and. length == 9, 'state size')

    short = 'kept'
    call cg_zone_read_f(file, 1, 1, short(2), zone_sizes, ier)
    call refused('`name` has 4 characters, but needs 5 for "Block"')
    call check(ier == CG_ERROR .and. all(short == ['kept', 'Bloc', 'kept']), 'no overrun')
    call parcgns_error_kind_f(number); call check(number == PARCGNS_ERROR_LIMIT, 'the kind of that error')
    call cg_get_error_f(message); call check(message == 'cg_zone_', 'a message is cut off')

    call cg_subreg_bcname_write_f(file, 1, 1, 'Region', 2, repeat('w', 32), number, ier); call ok('subregion')
    call cg_subreg_bcname_read_f(file, 1, 1, 1, short(2), ier); call refused('needs 32')
  end subroutine

  subroutine moves()
    character(len=32) :: label
    character(len=200) :: text
    integer :: level
    label = 'Zone_t'
    call cg_goto_f(file, 1, ier, label, 1, 'GridCoordinates_t', 1, 'END'); call ok('a padded label')
    call cg_narrays_f(number, ier); call check(number == 2, 'two coordinates')
    call cg_goto_f(file, 1, ier, 'Own'); call ok('a name alone')
    call cg_narrays_f(number, ier); call check(number == 4, 'four arrays')
    do level = 2, 20
      call cg_user_data_write_f('endless', ier); call ok('deeper')
      call cg_gorel_f(file, ier, 'endless', 0, ' '); call ok('down')
    end do
    call cg_ordinal_write_f(20, ier); call ok('ordinal')
    call cg_goto_f(file, 1, ier); call ok('no moves')
    label = 'endless'
    call cg_goto_f(file, 1, ier, 'Own', 0, label, 0, label, 0, label, 0, label, 0, label, 0, label, 0, label, 0, &
        label, 0, label, 0, label, 0, label, 0, label, 0, label, 0, label, 0, label, 0, label, 0, label, 0, &
        label, 0, 'UserDefinedData_t', 1, 'end')
    call ok('twenty moves')
    call cg_ordinal_read_f(number, ier); call check(number == 20, 'at the bottom')

    call cg_goto_f(file, 1, ier, 'Zone_t', 1, 'Nothing', 0, 'end'); call check(ier == CG_NODE_NOT_FOUND, 'no such node')
    call parcgns_error_kind_f(number); call check(number == PARCGNS_ERROR_NOT_FOUND, 'kind')
    call parcgns_error_cause_f(text); call check(index(text, 'Nothing') > 0, 'cause')
    call parcgns_error_file_f(text); call check(text == 'arguments.cgns', 'file')
    call parcgns_error_node_f(text); call check(text == '/Base/Block', 'node')
    call parcgns_error_host_f(text); call check(text == '', 'host')
    call parcgns_error_rank_f(number); call check(number == -1, 'rank')
    call cg_open_f('missing.cgns', CG_MODE_READ, number, ier); call refused('missing.cgns')
    call parcgns_error_os_code_f(number); call check(number == 2, 'errno')
  end subroutine

  subroutine interfaces()
    character(len=40) :: names(2), zones(2), donors(2)
    character(len=5) :: short(2)
    integer(cgsize_t) :: ranges(4, 2), donor_ranges(4, 2)
    integer :: transforms(2, 2)
    call cg_base_write_f(file, 'Plane', 2, 2, number, ier); call ok('base')
    call cg_zone_write_f(file, 2, 'Sheet', sizes([3, 3, 2, 2, 0, 0]), Structured, number, ier); call ok('zone')
    call cg_1to1_write_f(file, 2, 1, 'West', 'Sheet', sizes([1, 1, 1, 3]), sizes([3, 1, 3, 3]), [1, 2], number, ier)
    call cg_1to1_write_f(file, 2, 1, 'Southern', 'Sheet', sizes([1, 1, 3, 1]), sizes([3, 3, 1, 3]), [-1, 2], number, ier)
    call cg_1to1_read_global_f(file, 2, names, zones, donors, ranges, donor_ranges, transforms, ier); call ok('global')
    call check(names(1) == 'West' .and. names(2) == 'Southern' .and. all(zones == 'Sheet') .and. all(donors == 'Sheet'), &
        'arrays of names')
    call check(all([ranges] == [1, 1, 1, 3, 1, 1, 3, 1]) .and. all([donor_ranges] == [3, 1, 3, 3, 3, 3, 1, 3]), 'ranges')
    call check(all([transforms] == [1, 2, -1, 2]), 'transforms')
    call cg_1to1_read_global_f(file, 2, short, zones, donors, ranges, donor_ranges, transforms, ier)
    call refused('`names` has 5 characters, but needs 8')
  end subroutine

  subroutine normals()
    character(len=32) :: name
    integer :: normal(3), kinds(4)
    integer(cgsize_t) :: counts(2)
    call cg_boco_write_f(file, 1, 1, 'Wall', BCWall, PointRange, 2_cgsize_t, sizes([1, 1, 1, 2, 1, 2]), number, ier)
    call cg_boco_normal_write_f(file, 1, 1, 1, [0_cglong_t, -1_cglong_t, 0_cglong_t], 0, RealSingle, 0.0, ier)
    call ok('a wide index')
    call cg_boco_info_f(file, 1, 1, 1, name, kinds(1), kinds(2), counts(1), normal, counts(2), kinds(3), kinds(4), ier)
    call check(all(normal == [0, -1, 0]), 'the normal')
  end subroutine

  subroutine plain_nodes()
    character(len=20) :: names(4)
    character(len=80) :: message
    real(cgid_t) :: base
    integer :: cgio, code
    call cg_get_cgio_f(file, cgio, ier); call ok('cgio')
    call cg_base_id_f(file, 1, base, ier); call ok('id')
    names = 'kept'
    call cgio_children_names_f(cgio, base, 1, 2, len(names), number, names(2), ier); call ok('children')
    call check(number == 2 .and. all(names == [character(len=20) :: 'kept', 'Block', 'Own', 'kept']), 'their names')
    call cgio_children_names_f(cgio, base, 1, 2, 33, number, names, ier); call refused('`width`')
    call cgio_children_names_f(cgio, base, 3, 1, len(names), number, names, ier); call refused('needs 32')
    call cgio_error_code_f(code, number); call check(code == ier .and. code == -6, 'CGIO_ERR_TOO_SMALL')
    call cgio_error_message_f(message, ier); call check(index(message, '`names` has 20') == 1, 'its message')
    call cgio_open_file_f('left.cgns', CGIO_MODE_WRITE, CGIO_FILE_HDF5, cgio, ier); call ok('plain file')
    call cgio_cleanup_f()
    call cgio_close_file_f(cgio, ier); call check(ier /= 0, 'closed by the cleanup')
  end subroutine

  subroutine settings()
    integer, target :: setting
    integer(c_size_t), target :: alignment(2)
    character(len=8), target :: folder
    real(c_double) :: first
    integer :: grid
    setting = 4
    call cg_configure_f(CG_CONFIG_COMPRESS, c_loc(setting), ier); call ok('a number')
    call cg_get_compress_f(number, ier); call check(number == 4, 'that number')
    folder = 'links' // c_null_char
    call cg_configure_f(CG_CONFIG_ADD_PATH, c_loc(folder), ier); call ok('a path')
    call cgio_path_delete_f('links', ier); call ok('that path')
    alignment = [1, 4096]
    call cg_configure_f(CG_CONFIG_HDF5_ALIGNMENT, c_loc(alignment), ier); call ok('two numbers')
    call cg_configure_f(CG_CONFIG_COMPRESS, c_null_ptr, ier); call refused('null pointer')
    call cg_configure_f(CG_CONFIG_ERROR, c_funloc(count_failure), ier); call ok('a handler')
    call cg_close_f(99, ier)
    call cg_configure_f(CG_CONFIG_ERROR, c_null_funptr, ier); call ok('no handler')
    call cg_close_f(99, ier)
    call check(failures == 1, 'the handler')
    call parcgns_set_memory_copy_f(c_null_funptr, number, ier); call ok('no copying')
    call parcgns_set_level_zero_context_f(number, ier); call refused('has not started that runtime')

    call cg_sol_write_f(file, 2, 1, 'Flow', Vertex, grid, ier); call ok('solution')
    call cg_goto_f(file, 2, ier, 'Zone_t', 1, 'FlowSolution_t', 1, 'end'); call ok('go there')
    call cg_rind_write_f([1, 0, 0, 0], ier); call ok('rind')
    call cg_field_write_f(file, 2, 1, 1, RealDouble, 'Density', [(1d0 * grid, grid = 1, 12)], number, ier); call ok('field')
    call cg_set_rind_zero_f(ier); call ok('from the rind')
    call cg_field_read_f(file, 2, 1, 1, 'Density', RealDouble, sizes([1, 1]), sizes([1, 1]), first, ier)
    call check(same([first], [1d0]), 'the rind comes first')
    call cg_set_rind_core_f(ier); call ok('from the core')
    call cg_field_read_f(file, 2, 1, 1, 'Density', RealDouble, sizes([1, 1]), sizes([1, 1]), first, ier)
    call check(same([first], [2d0]), 'the core comes first')
  end subroutine

  subroutine c_functions()
    character(len=8), target :: label
    call check(cg_is_cgns('arguments.cgns' // c_null_char, number) == CG_OK, 'cg_is_cgns')
    ier = cg_open('arguments.cgns' // c_null_char, CG_MODE_READ, file); call ok('cg_open')
    label = 'Zone_t' // c_null_char
    ier = cg_golist(file, 1, 1, [c_loc(label)], [1]); call ok('cg_golist')
    ier = cg_goto(file, 1, label, 1); call ok('cg_goto')
    ier = cg_gorel(file, 'GridCoordinates_t' // c_null_char, 1); call ok('cg_gorel')
    call cg_narrays_f(number, ier); call check(number == 2, 'there')
    call cg_close_f(file, ier); call ok('close')
  end subroutine
end program
