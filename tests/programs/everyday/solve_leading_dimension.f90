! Back substitution for many right-hand sides, in the style of Fortran 77: leading dimensions and a loop that counts down.
module kernels
  use iso_fortran_env, only: real64
  implicit none
contains
  subroutine solve(m, n, a, lda, b, ldb)
    integer m, n, lda, ldb, i, j, k
    real(real64) a(lda, *), b(ldb, *), t
    do j = 1, n ! fast path
      do i = m, 1, -1
        t = b(i, j)
        do k = i + 1, m
          t = t - a(i, k)*b(k, j)
        end do
        b(i, j) = t/a(i, i)
      end do
    end do
  end subroutine
end module

program main
  use iso_fortran_env, only: int8, int64, error_unit
  use kernels
  implicit none
  real(real64), allocatable :: a(:, :), b(:, :)
  integer :: n, i
  integer(int8), allocatable :: bytes(:)
  integer(int64) :: hash
  real(real64) :: start, finish
  character(16) :: text
  n = 700
  call get_command_argument(1, text)
  if (text /= '') read (text, *) n
  a = reshape([(mod(i, 101)/37.0_real64 - 1, i=1, (n + 3)*n)], [n + 3, n])
  b = reshape([(mod(i, 89)/41.0_real64 - 1, i=1, (n + 1)*(n + 9))], [n + 1, n + 9])
  do i = 1, n
    a(i, i) = 2*n
  end do
  call cpu_time(start)
  !dir$ noinline
  call solve(n, n + 9, a, n + 3, b, n + 1)
  call cpu_time(finish)
  write (text, '(f16.4)') finish - start
  write (error_unit, '(2a)') 'seconds=', trim(adjustl(text))
  bytes = transfer(b, [0_int8])
  hash = 2166136261_int64
  do i = 1, size(bytes)
    hash = ieor(hash, iand(int(bytes(i), int64), 255_int64))
    hash = iand(hash*16777619_int64, 4294967295_int64)
  end do
  write (*, '(z8.8)') hash
end program
