! Assignments between sections of one array: halos, shifts both ways, and those that must go through a copy.
module kernels
  implicit none
contains
  subroutine assign(q, bytes, n, h)
    integer, intent(in) :: n, h
    real(4), intent(inout) :: q(n, n, 5)
    integer(1), intent(inout) :: bytes(n, n)
    q(1:h, :, :) = q(n - h + 1:n, :, :)
    q(1 + h:n, 2:n, :) = q(1:n - h, 1:n - 1, :)
    q(1:n - h, :, 2:5) = q(1 + h:n, :, 2:5)
    q(:, 1 + h:n, 3) = q(:, 1:n - h, 3)
    q(1:n - h:2, :, 1) = q(1 + h:n:2, :, 1)
    q(1:h, 1:h, 4) = q(1:2*h:2, 1:h, 4)
    q(1:h, :, 5) = q(h:1:-1, :, 5)
    q(h, :, 2) = q(:, h, 2)
    bytes(1 + h:n, :) = bytes(1:n - h, :)
  end subroutine
end module

program main
  use kernels
  implicit none
  real(4) :: q(8000)
  integer(1) :: bytes(1600)
  integer, volatile :: n, h
  integer :: i, size, halo
  do size = 7, 40, 11
    do halo = 1, 3
      q = [(i, i=1, 8000)]
      bytes = [(int(mod(i, 101), 1), i=1, 1600)]
      n = size
      h = halo
      !dir$ noinline
      call assign(q, bytes, n, h)
      print *, sum(int(q, 8)*[(mod(i, 977), i=1, 8000)]), sum(int(bytes, 8)*[(mod(i, 977), i=1, 1600)])
    end do
  end do
end program
