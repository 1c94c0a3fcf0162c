! Heats a box, and saves a checkpoint every ten steps. Started again, on any number of ranks, it goes
! on from the last one.
!
!     mpirun -n 3 ./checkpoint 20
!     mpirun -n 2 ./checkpoint 50
program checkpoint
  use mpi
  use cgns
  use parcgns
  implicit none

  integer(cgsize_t), parameter :: n = 16
  ! This rank has the planes from low(3) to high(3).
  integer(cgsize_t) :: low(3), high(3), step, last_step
  real(c_double), allocatable :: temperature(:, :, :)
  real(c_double) :: time, hottest
  integer :: rank, ranks, series, file, ier
  character(len=20) :: argument

  call mpi_init(ier)
  call mpi_comm_rank(mpi_comm_world, rank, ier)
  call mpi_comm_size(mpi_comm_world, ranks, ier)
  call get_command_argument(1, argument)
  read (argument, *, iostat=ier) last_step
  if (ier /= 0) last_step = 20

  low = 1
  high = n
  call parcgns_even_share_f(n, rank, ranks, low(3), high(3), ier); call check()
  allocate (temperature(n, n, low(3):high(3)))

  call cgp_mpi_comm_f(mpi_comm_world, ier); call check()
  call parcgns_series_open_f('box.cgns', 2, series, ier); call check()
  call parcgns_series_restart_f(series, file, time, step, ier); call check()
  if (file == 0) then
    temperature = 300
    call write_mesh()
  else
    call cgp_field_read_data_f(file, 1, 1, 1, 1, low, high, temperature, ier); call check()
    call cgp_close_f(file, ier); call check()
    if (rank == 0) print '(a, i0)', 'restarted at step ', step
  end if

  do while (step < last_step)
    call heat()
    if (mod(step, 10_cgsize_t) == 0) call write_step()
  end do
  call parcgns_series_close_f(series, ier); call check()

  call mpi_reduce(maxval(temperature), hottest, 1, mpi_double_precision, mpi_max, 0, mpi_comm_world, ier)
  if (rank == 0) print '(a, i0, a, f0.1, a)', 'at step ', step, ' the hottest point has ', hottest, ' K'
  call mpi_finalize(ier)

contains

  ! Every rank gets the same status from a collective call.
  subroutine check()
    if (ier /= CG_OK) call cgp_error_exit_f()
  end subroutine

  subroutine heat()
    integer(cgsize_t) :: k
    do k = low(3), high(3)
      temperature(:, :, k) = temperature(:, :, k) + 0.25d0 * k
    end do
    step = step + 1
    time = time + 0.01d0
  end subroutine

  subroutine write_mesh()
    character(len=*), parameter :: names(3) = ['CoordinateX', 'CoordinateY', 'CoordinateZ']
    real(c_double), allocatable :: position(:, :, :, :)
    integer(cgsize_t) :: sizes(3, 3), i, j, k
    integer :: base, zone, axis, coordinate

    allocate (position(n, n, low(3):high(3), 3))
    do concurrent (i = 1:n, j = 1:n, k = low(3):high(3))
      position(i, j, k, :) = ([i, j, k] - 1d0) / (n - 1)
    end do
    sizes(:, 1) = n
    sizes(:, 2) = n - 1
    sizes(:, 3) = 0

    call parcgns_series_write_mesh_f(series, file, ier); call check()
    call cg_base_write_f(file, 'Base', 3, 3, base, ier); call check()
    call cg_zone_write_f(file, base, 'Box', sizes, Structured, zone, ier); call check()
    do axis = 1, 3
      call cgp_coord_write_f(file, base, zone, RealDouble, names(axis), coordinate, ier); call check()
      call cgp_coord_write_data_f(file, base, zone, coordinate, low, high, position(:, :, :, axis), ier); call check()
    end do
    call cgp_close_f(file, ier); call check()
  end subroutine

  ! The step's file has the mesh's base and zone already. Closing it commits the step.
  subroutine write_step()
    integer :: solution, field
    call parcgns_series_add_step_f(series, time, step, file, ier); call check()
    call cg_sol_write_f(file, 1, 1, 'Flow', Vertex, solution, ier); call check()
    call cgp_field_write_f(file, 1, 1, solution, RealDouble, 'Temperature', field, ier); call check()
    call cgp_field_write_data_f(file, 1, 1, solution, field, low, high, temperature, ier); call check()
    call cgp_close_f(file, ier); call check()
  end subroutine
end program
