# autoconf && ./configure CC="tessel cc" && make
AC_INIT([matmul], [0.1])
AC_PROG_CC
AC_PROG_CPP
AC_CHECK_HEADER([time.h], [], [AC_MSG_ERROR([no time.h])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
