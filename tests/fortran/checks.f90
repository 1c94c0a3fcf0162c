! What the Fortran tests share.
module checks
  use cgns
  implicit none
  integer :: ier

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    character(len=400) :: message
    if (holds) return
    call cg_get_error_f(message)
    print '(4a)', 'wrong: ', what, '; last error: ', trim(message)
    error stop 1
  end subroutine

  subroutine ok(what)
    character(len=*), intent(in) :: what
    call check(ier == CG_OK, what)
  end subroutine

  subroutine refused(words)
    character(len=*), intent(in) :: words
    character(len=2048) :: message
    call cg_get_error_f(message)
    call check(ier /= CG_OK .and. index(message, words) > 0, words)
  end subroutine

  function sizes(numbers)
    integer, intent(in) :: numbers(:)
    integer(cgsize_t) :: sizes(size(numbers))
    sizes = numbers
  end function

  logical function same(found, expected)
    real(c_double), intent(in) :: found(:), expected(:)
    same = all(abs(found - expected) < 1d-12)
  end function
end module
