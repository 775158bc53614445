cmake_minimum_required(VERSION 3.20)
project(serve LANGUAGES C)

find_package(hedgerow CONFIG REQUIRED)
add_executable(serve serve.c)
target_link_libraries(serve PRIVATE hedgerow::c)
