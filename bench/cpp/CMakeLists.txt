cmake_minimum_required(VERSION 3.20)
project(hedgerow_bench LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Release)
add_subdirectory(../.. hedgerow EXCLUDE_FROM_ALL)
add_executable(kernel_peak kernel_peak.cpp)
target_link_libraries(kernel_peak PRIVATE hedgerow::hedgerow)
