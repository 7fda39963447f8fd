! A matrix product as three loops. Prints the sum of the result.
subroutine multiply(n, a, b, c)
  integer, intent(in) :: n
  real(8), intent(in) :: a(n, n), b(n, n)
  real(8), intent(inout) :: c(n, n)
  do i = 1, n
    do j = 1, n
      do k = 1, n
        c(i, j) = c(i, j) + a(i, k) * b(k, j)
      end do
    end do
  end do
end subroutine

program main
  real(8), allocatable :: a(:, :), b(:, :), c(:, :)
  n = 200 + command_argument_count()
  allocate (a(n, n), b(n, n), c(n, n))
  a = reshape([(mod(i, 17) / 8d0, i = 1, n * n)], [n, n])
  b = reshape([(mod(i, 23) / 4d0, i = 1, n * n)], [n, n])
  c = 0
  call multiply(n, a, b, c)
  print *, sum(c)
end program
