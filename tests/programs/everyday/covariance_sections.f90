! The covariance of the columns of a table, written with array sections and intrinsics.
module kernels
  use iso_fortran_env, only: real64
  implicit none
contains
  subroutine covariance(x, c)
    real(real64), intent(inout) :: x(:, :)
    real(real64), intent(out) :: c(:, :)
    integer :: i, j
    do j = 1, size(x, 2) ! fast path
      x(:, j) = x(:, j) - sum(x(:, j))/size(x, 1)
    end do
    do j = 1, size(x, 2) ! fast path
      do i = 1, size(x, 2)
        c(i, j) = sum(x(:, i)*x(:, j))/(size(x, 1) - 1)
      end do
    end do
  end subroutine
end module

program main
  use iso_fortran_env, only: int8, int64, error_unit
  use kernels
  implicit none
  real(real64), allocatable :: x(:, :), c(:, :)
  integer :: n, i
  integer(int8), allocatable :: bytes(:)
  integer(int64) :: hash
  real(real64) :: start, finish
  character(16) :: text
  n = 600
  call get_command_argument(1, text)
  if (text /= '') read (text, *) n
  x = reshape([(mod(i, 101)/37.0_real64, i=1, (n + 7)*n)], [n + 7, n])
  allocate (c(n, n), source=-1.0_real64)
  call cpu_time(start)
  !dir$ noinline
  call covariance(x, c)
  call cpu_time(finish)
  write (text, '(f16.4)') finish - start
  write (error_unit, '(2a)') 'seconds=', trim(adjustl(text))
  bytes = transfer(c, [0_int8])
  hash = 2166136261_int64
  do i = 1, size(bytes)
    hash = ieor(hash, iand(int(bytes(i), int64), 255_int64))
    hash = iand(hash*16777619_int64, 4294967295_int64)
  end do
  write (*, '(z8.8)') hash
end program
