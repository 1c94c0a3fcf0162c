! MPI's handles, and distributed meshes that count from 1. It runs on two ranks.
program meshes
  use mpi
  use cgns
  use parcgns
  use checks
  implicit none
  integer :: rank, file, mesh, number

  call cgp_mpi_comm_f(0, ier); call refused('MPI is not running')
  call mpi_init(ier)
  call mpi_comm_rank(mpi_comm_world, rank, ier)
  call parcgns_set_options_f('sync=off', ier); call ok('options')
  call handles()
  call create_and_save()
  call load()
  call boxes()
  call joined()
  call mpi_finalize(ier)
  if (rank == 0) print '(a)', 'passed'

contains

  function integers(what, part) result(values)
    integer, intent(in) :: what, part
    integer(cgsize_t), allocatable :: values(:)
    integer(cgsize_t) :: room, count, none(0)
    call parcgns_mesh_integers_f(mesh, what, part, 0_cgsize_t, room, none, ier); call ok('count')
    allocate (values(room))
    call parcgns_mesh_integers_f(mesh, what, part, room, count, values, ier); call ok('integers')
  end function

  subroutine holds(what, part, expected)
    integer, intent(in) :: what, part, expected(:)
    character(len=200) :: shown
    associate (found => integers(what, part))
      write (shown, '(*(i0, 1x))') what, found
      call check(size(found) == size(expected), shown)
      call check(all(found == expected), shown)
    end associate
  end subroutine

  subroutine handles()
    integer :: info
    integer, target :: world
    character(len=20000) :: json
    character(len=8) :: path
    call cgp_mpi_comm_f(12345, ier); call refused('12345 is not the handle of a communicator')
    call cgp_mpi_comm_f(mpi_comm_null, ier); call refused('MPI_COMM_NULL')
    call mpi_info_create(info, ier)
    call mpi_info_set(info, 'cb_nodes', '1', ier)
    call cgp_mpi_info_f(info, ier); call ok('hints')
    call cgp_mpi_info_f(12345, ier); call refused('12345 is not the handle of an info object')
    call cgp_mpi_comm_f(mpi_comm_self, ier); call ok('a rank by itself')
    write (path, '(i1, a)') rank, '.cgns'
    call cgp_open_f(path, CG_MODE_WRITE, file, ier); call ok('a file for each rank')
    call parcgns_report_f(file, json, ier); call check(ier == CG_OK .and. json(1:1) == '{', 'the report')
    call parcgns_report_f(file, path, ier); call refused('`json` has 8 characters')
    call cgp_close_f(file, ier); call ok('close')

    world = mpi_comm_world
    call cg_configure_f(CG_CONFIG_HDF5_MPI_COMM, c_loc(world), ier); call ok('the world')
    call cgp_open_f('both.cgns', CG_MODE_WRITE, file, ier); call ok('one file')
    call cg_base_write_f(file, repeat('n', 32 + rank), 3, 3, number, ier); call refused('rank 1')
    call parcgns_abandon_f(file, ier); call ok('abandon')
  end subroutine

  ! Each rank has one tetrahedron, as a polyhedron. They share the vertices 2, 3 and 4.
  subroutine create_and_save()
    real(c_double), parameter :: corners(3, 5) = reshape([0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1], [3, 5])
    integer, parameter :: faces(16) = [3, 1, 3, 2, 3, 1, 2, 4, 3, 2, 3, 4, 3, 3, 1, 4]
    integer :: ids(4), boundary
    integer(cgsize_t) :: numbers(4)
    real(c_double) :: values(4)
    ids = merge([1, 2, 3, 4], [2, 3, 4, 5], rank == 0)
    call parcgns_mesh_create_f(3, 3, 1_cgsize_t, [TETRA_4], sizes([1, 5]), sizes([1, 2, 3, 4 - 4 * rank]), &
        sizes([rank + 1]), 4_cgsize_t, sizes(ids), corners(:, ids), numbers, mesh, ier)
    call refused('`vertices`')
    call parcgns_mesh_create_f(3, 3, 1_cgsize_t, [NFACE_n], sizes([1, 17]), sizes(faces), sizes([rank + 1]), &
        4_cgsize_t, sizes(ids), corners(:, ids), numbers, mesh, ier)
    call ok('polyhedra')
    associate (found => integers(PARCGNS_VERTEX_IDS, 0))
      call check(all(found(numbers) == ids), 'local numbers')
    end associate
    call holds(PARCGNS_CELL_FACE_OFFSETS, 0, [1, 17])
    call holds(PARCGNS_CELL_FACES, 0, [(3, int(numbers(faces(number + 1:number + 3))), number = 1, 13, 4)])
    call parcgns_mesh_free_f(mesh, ier); call ok('free')

    call parcgns_mesh_create_f(3, 3, 1_cgsize_t, [TETRA_4], sizes([1, 5]), sizes([1, 2, 3, 4]), sizes([rank + 1]), &
        4_cgsize_t, sizes(ids), corners(:, ids), numbers, mesh, ier)
    call ok('tetrahedra')
    call parcgns_mesh_add_boundary_f(mesh, 'Floor', BCWall, '', FaceCenter, int(2 - 2 * rank, cgsize_t), &
        sizes([1, 1]), boundary, ier)
    call check(ier == CG_OK .and. boundary == 1, 'the first boundary')
    call parcgns_mesh_add_boundary_array_f(mesh, boundary, 'Set/DirichletData/Temperature', 1, &
        int(1 - rank, cgsize_t), [300d0], ier)
    call ok('its data')
    call cgp_open_f('mesh.cgns', CG_MODE_WRITE, file, ier); call ok('open')
    call cg_base_write_f(file, 'Base', 3, 3, number, ier); call ok('base')
    call parcgns_mesh_save_f(mesh, file, 1, 'Zone', number, ier); call ok('save')
    call cg_sol_write_f(file, 1, 1, 'Flow', Vertex, number, ier); call ok('solution')
    values(numbers) = 10 * ids
    call parcgns_mesh_field_write_f(mesh, file, 1, 1, 1, 'Density', RealDouble, values, number, ier); call ok('field')
    call cgp_close_f(file, ier); call ok('close')
    call parcgns_mesh_free_f(mesh, ier); call ok('free')
  end subroutine

  subroutine load()
    character(len=PARCGNS_PATH_ROOM) :: name, path
    integer :: kind, location, arrays, components, owners(2)
    integer(cgsize_t) :: count, vertices(4)
    real(c_double) :: values(5)
    call cgp_open_f('mesh.cgns', CG_MODE_READ, file, ier); call ok('open')
    call parcgns_mesh_load_weighted_f(file, 1, 1, 1_cgsize_t, [1d0], 0, mesh, ier); call ok('weighted')
    call parcgns_mesh_size_f(mesh, PARCGNS_CELLS, count, ier); call check(count == 1, 'a cell each')
    call parcgns_mesh_load_given_f(file, 1, 1, 1_cgsize_t, [1 - rank], 0, mesh, ier); call ok('given')
    call holds(PARCGNS_CELL_IDS, 0, [2 - rank])

    call parcgns_mesh_load_f(file, 1, 1, PARCGNS_PARTITION_FILE_ORDER, 1, mesh, ier); call ok('load')
    call holds(PARCGNS_CELL_TYPES, 0, [TETRA_4, TETRA_4])
    call holds(PARCGNS_CELL_OFFSETS, 0, [1, 5, 9])
    call holds(PARCGNS_CELL_IDS, 0, [1 + rank, 2 - rank])
    call holds(PARCGNS_CELL_OWNERS, 0, [rank, 1 - rank])
    call holds(PARCGNS_NEIGHBOUR_RANKS, 0, [1 - rank])
    associate (ids => integers(PARCGNS_VERTEX_IDS, 0), corners => integers(PARCGNS_CELL_VERTICES, 0), &
        shared => integers(PARCGNS_NEIGHBOUR_VERTICES, 1), by_rank => integers(PARCGNS_VERTEX_NUMBERS_BY_RANK, 0))
      vertices = corners(1:4)
      call check(all(ids(vertices) == [1, 2, 3, 4] + rank), 'the corners')
      call check(minval(shared) >= 1 .and. any(ids(shared) == 3), 'shared vertices')
      call check(minval(by_rank) == 1 .and. maxval(by_rank) == 5, 'numbers by rank')
      call holds(PARCGNS_CELL_VERTICES_BY_RANK, 0, int(by_rank(corners)))
      call parcgns_mesh_field_read_f(mesh, file, 1, 1, 1, 'Density', RealDouble, values, ier); call ok('field')
      call check(same(values, 10d0 * ids), 'its values')
    end associate
    call parcgns_mesh_find_topology_f(mesh, ier); call ok('topology')
    call holds(PARCGNS_ENTITY_CORNERS, 3, [1, 2, 3, 4])
    owners = [rank, -1]
    call parcgns_mesh_update_f(mesh, CellCenter, Integer, 1, owners, ier); call ok('update')
    call check(all(owners == [rank, 1 - rank]), 'the ghost')
    call parcgns_mesh_reals_f(mesh, PARCGNS_CELL_VOLUMES, 0, 5_cgsize_t, count, values, ier); call ok('volumes')
    call check(count == 2 .and. same(values(1:1), [(1 + rank) / 6d0]), 'the volume')
    call parcgns_mesh_reals_f(mesh, PARCGNS_COORDINATES, 0, 5_cgsize_t, count, values, ier); call refused('room for 5')

    call parcgns_mesh_boundary_f(mesh, 1, name, kind, path, location, arrays, ier); call ok('boundary')
    call check(name == 'Floor' .and. kind == BCWall .and. location == FaceCenter .and. arrays == 1, 'the floor')
    call parcgns_mesh_boundary_f(mesh, 0, name, kind, path, location, arrays, ier); call refused('no boundary')
    call parcgns_mesh_boundary_array_f(mesh, 1, 1, path, components, 5_cgsize_t, count, values, ier); call ok('array')
    call check(path == 'Set/DirichletData/Temperature' .and. components == 1, 'its path')
    if (rank == 0) call holds(PARCGNS_BOUNDARY_FACES, 1, [1, 1])
    if (rank == 0) call check(count == 1 .and. same(values(1:1), [300d0]), 'its value')
    call cgp_close_f(file, ier); call ok('close')
  end subroutine

  subroutine boxes()
    character(len=32) :: name, donor
    integer :: axis, i
    call cgp_open_f('line.cgns', CG_MODE_WRITE, file, ier); call ok('open')
    call cg_base_write_f(file, 'Base', 2, 2, number, ier); call ok('base')
    call cg_zone_write_f(file, 1, 'Strip', sizes([5, 2, 4, 1, 0, 0]), Structured, number, ier); call ok('zone')
    do axis = 1, 2
      call cg_coord_write_f(file, 1, 1, RealDouble, 'Coordinate' // 'XY'(axis:axis), &
          [(1d0 * merge(mod(i, 5), (i - mod(i, 5)) / 5, axis == 1), i = 0, 9)], number, ier)
    end do
    call cg_1to1_write_f(file, 1, 1, 'Seam', 'Strip', sizes([1, 1, 5, 1]), sizes([1, 2, 5, 2]), [1, 2], number, ier)
    call parcgns_mesh_load_f(file, 1, 1, PARCGNS_PARTITION_HILBERT, 0, mesh, ier); call ok('load')
    call holds(PARCGNS_OWNED_CELL_BOX, 0, [1 + 2 * rank, 1, 2 + 2 * rank, 1])
    call holds(PARCGNS_VERTEX_BOX, 0, [1 + 2 * rank, 1, 3 + 2 * rank, 2])
    call holds(PARCGNS_INTERFACE_TRANSFORM, 1, [1, 2])
    call parcgns_mesh_interface_f(mesh, 1, name, donor, ier); call ok('interface')
    call check(name == 'Seam' .and. index(donor, 'Strip') > 0, 'the seam')
    call cgp_close_f(file, ier); call ok('close')
  end subroutine

  ! The strip is periodic across its one row of cells.
  subroutine joined()
    character(len=32) :: name
    integer :: kind, copy
    real(c_double) :: flow(2, 12), ends(2)
    call cgp_open_f('line.cgns', CG_MODE_MODIFY, file, ier); call ok('open')
    call cg_boco_write_f(file, 1, 1, 'End', BCWall, PointRange, 2_cgsize_t, sizes([5, 1, 5, 2]), number, ier)
    call parcgns_mesh_load_base_f(file, 1, PARCGNS_PARTITION_FILE_ORDER, 0, mesh, ier); call ok('base')
    call holds(PARCGNS_CELL_ZONES, 0, [1, 1])
    call parcgns_mesh_find_topology_f(mesh, ier); call refused('a whole period')
    call parcgns_mesh_load_blocks_f(file, 1, 1, mesh, ier); call ok('blocks')
    call cgp_close_f(file, ier); call ok('close')
    call holds(PARCGNS_CELL_BOX, 1, [2 * rank, 0, 3 + 2 * rank, 2])
    call holds(PARCGNS_SUBBLOCK_PLACE, 1, [1, 1, 1])
    call parcgns_mesh_zone_f(mesh, 1, name, ier); call check(name == 'Strip', 'the zone')
    call parcgns_mesh_boundary_donor_f(mesh, 1, name, kind, ier); call check(ier == CG_OK .and. name == '', 'no donor')
    associate (faces => integers(PARCGNS_FACES, 0))
      call check(all(faces(1:5) == [6, 1, 5 * rank, 0, 0]), 'the first face')
    end associate

    flow = 0
    flow(:, 6:7) = 1 + rank
    call parcgns_mesh_update_vectors_f(mesh, CellCenter, RealDouble, 2, 1, [1], flow, ier); call ok('vectors')
    call check(same(flow(:, 2), flow(:, 6)), 'the periodic ghost')
    flow(:, 2) = 0
    call parcgns_mesh_update_start_f(mesh, CellCenter, RealDouble, 2, flow, ier); call ok('start')
    call parcgns_mesh_update_finish_f(mesh, 1, [1], flow, ier); call ok('finish')
    call check(same(flow(:, 2), flow(:, 6)), 'the ghost again')
    call parcgns_mesh_save_surface_f(mesh, 'end.cgns', 1, [1], CellCenter, 'U,V', flow, ier); call ok('surface')

    call cgp_open_f('copy.cgns', CG_MODE_WRITE, copy, ier); call ok('open')
    call cg_base_write_f(copy, 'Base', 2, 2, number, ier); call ok('base')
    call parcgns_mesh_save_base_f(mesh, copy, 1, ier); call ok('save')
    call parcgns_mesh_zones_write_f(mesh, copy, 1, 'Flow', CellCenter, 'U,V', RealDouble, flow, ier); call ok('write')
    call parcgns_mesh_boundary_write_f(mesh, 1, copy, 1, 1, 'OnEnd', 'Load', RealDouble, [4d0, 5d0], ier); call ok('wall')
    call cgp_close_f(copy, ier); call ok('close')
    call cgp_open_f('copy.cgns', CG_MODE_READ, copy, ier); call ok('open')
    flow = 0
    call parcgns_mesh_zones_read_f(mesh, copy, 1, 'Flow', CellCenter, 'U,V', RealDouble, flow, ier); call ok('read')
    call check(same(flow(:, 2), [1d0, 1d0] + rank), 'the ghost that was read')
    call parcgns_mesh_boundary_read_f(mesh, 1, copy, 1, 1, 'OnEnd', 'Load', RealDouble, ends, ier); call ok('wall')
    if (rank == 1) call check(same(ends, [4d0, 5d0]), 'its values')
    call cgp_close_f(copy, ier); call ok('close')
  end subroutine
end program
