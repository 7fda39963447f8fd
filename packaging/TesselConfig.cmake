# find_package(Tessel) defines Tessel::Tessel. A target that links to it is compiled with the plugin.
# TESSEL_OPTIONS, a list such as "-tessel-parallel", set before the call, adds options.

get_filename_component(Tessel_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
set(Tessel_PLUGIN "${Tessel_PREFIX}/lib/tessel/libtessel.so")
set(Tessel_EXECUTABLE "${Tessel_PREFIX}/bin/tessel")

foreach(_tessel_language C CXX Fortran)
  set(_tessel_compiler "${CMAKE_${_tessel_language}_COMPILER_ID} ${CMAKE_${_tessel_language}_COMPILER_VERSION}")
  if(CMAKE_${_tessel_language}_COMPILER_LOADED AND NOT _tessel_compiler MATCHES "^(Clang|LLVMFlang) 22\\.")
    set(Tessel_FOUND FALSE)
    set(Tessel_NOT_FOUND_MESSAGE
        "Tessel is built for LLVM 22, but the ${_tessel_language} compiler is ${_tessel_compiler}. Configure a new build directory with CC=clang-22, CXX=clang++-22 and FC=flang-22.")
    return()
  endif()
endforeach()

if(TARGET Tessel::Tessel)
  return()
endif()

add_library(Tessel::Tessel INTERFACE IMPORTED)
target_compile_options(Tessel::Tessel INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-fpass-plugin=${Tessel_PLUGIN}>"
  "$<$<COMPILE_LANGUAGE:C,CXX>:-fno-discard-value-names>")
foreach(_tessel_option IN LISTS TESSEL_OPTIONS)
  target_compile_options(Tessel::Tessel INTERFACE
    "$<$<COMPILE_LANGUAGE:C,CXX,Fortran>:SHELL:-mllvm \"${_tessel_option}\">")
endforeach()
if("-tessel-parallel" IN_LIST TESSEL_OPTIONS)
  target_link_options(Tessel::Tessel INTERFACE -fopenmp)
endif()
# CMake's link-time optimization is ThinLTO, which optimizes loops in the linker.
target_link_options(Tessel::Tessel INTERFACE
  "$<$<OR:$<BOOL:$<TARGET_PROPERTY:INTERPROCEDURAL_OPTIMIZATION>>,$<BOOL:$<TARGET_PROPERTY:INTERPROCEDURAL_OPTIMIZATION_RELEASE>>>:-fuse-ld=lld;LINKER:--load-pass-plugin=${Tessel_PLUGIN}>")
