! Lower bounds, a diagonal, and array temporaries, over sizes that include none.
module kernels
  implicit none
contains
  subroutine two_bounds(lo, hi, first, last, beam)
    integer, intent(in) :: lo, hi, first, last
    real(8), intent(inout) :: beam(lo - 1:hi + 1, lo:hi)
    integer :: x, y
    do y = lo, hi - 1
      do x = first, last
        beam(x, y) = 0.5d0*beam(x - 1, y) + beam(x, y)
      end do
    end do
  end subroutine

  subroutine diagonal(n, lower, x)
    integer, intent(in) :: n
    real(8), intent(in) :: lower(n, n)
    real(8), intent(inout) :: x(n, n)
    integer :: p, q
    do q = 1, n
      x(:, q) = lower(q, q)*x(:, q)
      do p = q + 1, n
        x(:, q) = x(:, q) + lower(p, q)*x(:, p)
      end do
    end do
  end subroutine

  subroutine temporaries(n, curves, gap)
    integer, intent(in) :: n
    real(8), intent(in) :: curves(n, n)
    real(8), intent(inout) :: gap(n, n)
    integer :: p, q
    do q = 1, n
      do p = 1, n
        gap(p, q) = gap(p, q) + maxval(abs(curves(:, p) - curves(:, q)))
      end do
    end do
  end subroutine
end module

program main
  use kernels
  implicit none
  real(8) :: a(900), b(900)
  integer, volatile :: n
  integer :: i, size
  a = [(mod(i*37, 101)/53d0 - 1, i=1, 900)]
  b = [(mod(i*11, 89)/41d0 - 1, i=1, 900)]
  do size = 0, 24, 8
    n = size
    !dir$ noinline
    call two_bounds(-n/2, n/2, -n/2, n/2, b)
    ! These rows run into the next ones.
    !dir$ noinline
    call two_bounds(-n/2, n/2, -n/2, n/2 + 3, b)
    !dir$ noinline
    call diagonal(n, a, b)
    !dir$ noinline
    call temporaries(n, a, b)
    print '(z16.16)', iparity(ishftc(transfer(b, [0_8]), [(mod(i, 61), i=1, 900)]))
  end do
end program
