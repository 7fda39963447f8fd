# CC=clang-22 cmake -B build -DCMAKE_BUILD_TYPE=Release
cmake_minimum_required(VERSION 3.18)
project(matmul C)

find_package(Tessel 0.1 REQUIRED)

add_executable(matmul ../matmul.c)
target_link_libraries(matmul PRIVATE Tessel::Tessel)
target_compile_options(matmul PRIVATE -Rpass=tessel)
