! Writes a field of 512 x 512 x 512 doubles to FILE, as ../c/box.c does: box FILE
!
! Prints "write SECONDS", the slowest rank's time.
program box
  use mpi
  use cgns
  implicit none
  integer, parameter :: n = 512
  integer(cgsize_t) :: sizes(9), low(3), high(3)
  real(c_double), allocatable :: density(:, :, :)
  real(c_double) :: start, seconds
  integer :: rank, ranks, file, id, ier
  character(len=4096) :: path

  call mpi_init(ier)
  call mpi_comm_rank(mpi_comm_world, rank, ier)
  call mpi_comm_size(mpi_comm_world, ranks, ier)
  call get_command_argument(1, path)
  sizes = [n, n, n, n - 1, n - 1, n - 1, 0, 0, 0]
  low = [1, 1, n * rank / ranks + 1]
  high = [n, n, n * (rank + 1) / ranks]
  allocate (density(n, n, low(3):high(3)), source=1.2d0)

  call cgp_mpi_comm_f(mpi_comm_world, ier); call check()
  call mpi_barrier(mpi_comm_world, ier)
  start = mpi_wtime()
  call cgp_open_f(path, CG_MODE_WRITE, file, ier); call check()
  call cg_base_write_f(file, 'Base', 3, 3, id, ier); call check()
  call cg_zone_write_f(file, 1, 'Box', sizes, Structured, id, ier); call check()
  call cg_sol_write_f(file, 1, 1, 'Flow', Vertex, id, ier); call check()
  call cgp_field_write_f(file, 1, 1, 1, RealDouble, 'Density', id, ier); call check()
  call cgp_field_write_data_f(file, 1, 1, 1, 1, low, high, density, ier); call check()
  call cgp_close_f(file, ier); call check()
  seconds = mpi_wtime() - start
  call mpi_allreduce(mpi_in_place, seconds, 1, mpi_double_precision, mpi_max, mpi_comm_world, ier)
  if (rank == 0) print '(a, f9.4)', 'write ', seconds
  call mpi_finalize(ier)

contains

  subroutine check()
    if (ier /= CG_OK) call cgp_error_exit_f()
  end subroutine
end program
