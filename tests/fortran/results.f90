! The inputs of the calls in serial.txt and parallel.txt, and the places for their results.
! results.h is the same in C.
module results
  use cgns
  use mpi
  implicit none
  integer, parameter :: most_results = 10, most_values = 256, unset = -77

  real(c_double), target :: doubles(most_values)
  real(c_float), target :: floats(most_values)
  integer :: rank, ranks
  integer, parameter :: index_type = merge(LongInteger, Integer, CG_BUILD_64BIT)

  integer(c_int), target, dimension(most_values, most_results) :: found_int, found_void
  integer(cgsize_t) :: found_cgsize_t(most_values, most_results)
  real(c_float) :: found_float(most_values, most_results)
  real(c_double) :: found_double(most_values, most_results)
  character(len=100) :: found_char(most_results)

contains

  subroutine clear()
    found_int = unset
    found_void = unset
    found_cgsize_t = unset
    found_float = unset
    found_double = unset
    ! A result must blank all of its string.
    found_char = repeat('?', len(found_char))
  end subroutine

  subroutine begin()
    integer :: ier, v
    call mpi_init(ier)
    call mpi_comm_rank(mpi_comm_world, rank, ier)
    call mpi_comm_size(mpi_comm_world, ranks, ier)
    floats = [(v + 0.5, v = 1, most_values)]
    doubles = floats
    call clear()
  end subroutine

  subroutine finish()
    integer :: ier
    call mpi_finalize(ier)
  end subroutine

  subroutine show(routine, ier)
    character(len=*), intent(in) :: routine
    integer, intent(in) :: ier
    real(c_double) :: numbers(5)
    integer :: r, v, n
    if (ier /= 0) call cgp_error_exit_f()
    do r = 1, merge(most_results, 0, rank == ranks - 1)
      if (verify(found_char(r), '?') > 0 .and. found_char(r) /= '') then
        print '(a, 1x, i0, 1x, a)', routine, r, trim(found_char(r))
      end if
      do v = 1, most_values
        numbers = [real(c_double) :: found_int(v, r), found_void(v, r), found_cgsize_t(v, r), found_float(v, r), &
            found_double(v, r)]
        do n = 1, size(numbers)
          if (abs(numbers(n) - unset) > 0) print '(a, 3(1x, i0))', routine, r, v, nint(1000 * numbers(n), c_long_long)
        end do
      end do
    end do
    call clear()
  end subroutine
end module
