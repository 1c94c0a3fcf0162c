! What the generated routines use, from the C files in this folder. Programs never see this module.
module cgns_support
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_float, c_funptr, c_int, c_int64_t, &
      c_long_long, c_null_char, c_null_ptr, c_ptr, c_size_t
  implicit none
  ! Not through the module cgns, whose C functions flang would hold against the routines' own interfaces.
  include 'cgsize_t.inc'

  interface
    type(c_ptr) function c_text(string, length) bind(c, name='internal_fortran_c_text')
      import
      character(kind=c_char), intent(in) :: string(*)
      integer(c_size_t), value :: length
    end function

    type(c_ptr) function c_texts(strings, length, count) bind(c, name='internal_fortran_c_texts')
      import
      character(kind=c_char), intent(in) :: strings(*)
      integer(c_size_t), value :: length
      integer(c_int), value :: count
    end function

    type(c_ptr) function room_for_text() bind(c, name='internal_fortran_room_for_text')
      import
    end function

    subroutine release(memory) bind(c, name='free')
      import
      type(c_ptr), value :: memory
    end subroutine

    subroutine give_text(routine, argument, text, string, length, ier) bind(c, name='internal_fortran_give_text')
      import
      character(kind=c_char), intent(in) :: routine(*), argument(*)
      type(c_ptr), value :: text
      character(kind=c_char) :: string(*)
      integer(c_size_t), value :: length
      integer(c_int) :: ier
    end subroutine

    subroutine give_message(text, string, length) bind(c, name='internal_fortran_give_message')
      import
      type(c_ptr), value :: text
      character(kind=c_char) :: string(*)
      integer(c_size_t), value :: length
    end subroutine

    integer(c_int) function int_at(place) bind(c, name='internal_fortran_int_at')
      import
      type(*), intent(in) :: place(*)
    end function

    integer(cgsize_t) function cgsize_t_at(place) bind(c, name='internal_fortran_cgsize_t_at')
      import
      type(*), intent(in) :: place(*)
    end function

    real(c_double) function double_at(place) bind(c, name='internal_fortran_double_at')
      import
      type(*), intent(in) :: place(*)
    end function

    subroutine set_int(place, number) bind(c, name='internal_fortran_set_int')
      import
      type(*) :: place(*)
      integer(c_int), value :: number
    end subroutine

    type(c_ptr) function unless_no_room(values, room) bind(c, name='internal_fortran_unless_no_room')
      import
      type(*), target :: values(*)
      integer(cgsize_t), value :: room
    end function

    type(c_ptr) function no_moves() bind(c, name='internal_fortran_no_moves')
      import
    end function

    subroutine add_move(moves, label, length, number) bind(c, name='internal_fortran_add_move')
      import
      type(c_ptr), value :: moves
      character(kind=c_char), intent(in) :: label(*)
      integer(c_size_t), value :: length
      integer(c_int), intent(in), optional :: number
    end subroutine

    integer(c_int) function go(moves, file, base) bind(c, name='internal_fortran_go')
      import
      type(c_ptr), value :: moves
      integer(c_int), value :: file
      integer(c_int), intent(in), optional :: base
    end function
  end interface
end module
