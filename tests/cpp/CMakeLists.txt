cmake_minimum_required(VERSION 3.20)
project(hedgerow_checks LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_subdirectory(../.. hedgerow EXCLUDE_FROM_ALL)
add_executable(check_kernels check_kernels.cpp check_products.cpp check_runs.cpp check_trees.cpp
                             check_walks.cpp)
target_link_libraries(check_kernels PRIVATE hedgerow::hedgerow)
if(NOT MSVC)
  # On Arm the compiler would otherwise fuse the plain loops' products and sums.
  target_compile_options(check_kernels PRIVATE -ffp-contract=off)
endif()
