# make CC="tessel cc"
CFLAGS = -O3 -Wall -Werror -Rpass=tessel
VPATH = ..

matmul: matmul.o
