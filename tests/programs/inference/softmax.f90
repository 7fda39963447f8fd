! The softmax of each column: its peak, the exponentials and their sum, and the quotients.
module kernels
  implicit none
contains
  subroutine softmax(x, y, n, m)
    integer, intent(in) :: n, m
    real, intent(in) :: x(n, m)
    real, intent(out) :: y(n, m)
    real :: peak, total
    integer :: i, j
    do j = 1, m
      peak = x(1, j)
      do i = 2, n
        if (x(i, j) > peak) peak = x(i, j)
      end do
      total = 0
      do i = 1, n
        y(i, j) = exp(x(i, j) - peak)
        total = total + y(i, j)
      end do
      do i = 1, n
        y(i, j) = y(i, j) / total
      end do
    end do
  end subroutine
end module

program main
  use kernels
  implicit none
  real, allocatable :: x(:, :), y(:, :)
  integer(8) :: start, finish, rate
  integer :: n, i, round
  character(16) :: text
  n = 500
  call get_command_argument(1, text)
  if (text /= '') read (text, *) n
  x = reshape([(mod(i * 131, 1009) / 100.0, i = 1, n * n)], [n, n])
  y = x
  call system_clock(start, rate)
  do round = 1, 200
    !dir$ noinline
    call softmax(x, y, n, n)
  end do
  call system_clock(finish)
  write (0, '(a,f6.4)') 'seconds=', real(finish - start, 8) / rate
  print '(z8.8)', iparity(transfer(y, [0]) + [(i, i = 1, n * n)])
end program
