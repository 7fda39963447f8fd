! Diffusion along the last axis of a field in a derived type, with do concurrent and the axes in C's order.
module kernels
  use iso_fortran_env, only: real64
  implicit none
  type field
    integer :: nx, ny, nz
    real(real64) :: rate
    real(real64), allocatable :: old(:, :, :), new(:, :, :)
  end type
contains
  subroutine diffuse(f)
    type(field), intent(inout) :: f
    integer :: i, j, k
    do concurrent(i=1:f%nx, j=1:f%ny, k=2:f%nz - 1) ! fast path
      f%new(i, j, k) = f%old(i, j, k) + f%rate*(f%old(i, j, k - 1) - 2*f%old(i, j, k) + f%old(i, j, k + 1))
    end do
  end subroutine
end module

program main
  use iso_fortran_env, only: int8, int64, error_unit
  use kernels
  implicit none
  type(field) :: f
  integer :: n, i
  integer(int8), allocatable :: bytes(:)
  integer(int64) :: hash
  real(real64) :: start, finish
  character(16) :: text
  n = 250
  call get_command_argument(1, text)
  if (text /= '') read (text, *) n
  f%nx = n
  f%ny = n + 1
  f%nz = n + 2
  f%rate = 0.2_real64
  f%old = reshape([(mod(i, 101)/37.0_real64, i=1, n*(n + 1)*(n + 2))], [n, n + 1, n + 2])
  f%new = f%old
  call cpu_time(start)
  !dir$ noinline
  call diffuse(f)
  call cpu_time(finish)
  write (text, '(f16.4)') finish - start
  write (error_unit, '(2a)') 'seconds=', trim(adjustl(text))
  bytes = transfer(f%new, [0_int8])
  hash = 2166136261_int64
  do i = 1, size(bytes)
    hash = ieor(hash, iand(int(bytes(i), int64), 255_int64))
    hash = iand(hash*16777619_int64, 4294967295_int64)
  end do
  write (*, '(z8.8)') hash
end program
