# CC="tessel cc" meson setup build
project('matmul', 'c', default_options: ['buildtype=release', 'werror=true'])
executable('matmul', '../matmul.c', c_args: '-Rpass=tessel')
