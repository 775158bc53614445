cmake_minimum_required(VERSION 3.20)
project(classify LANGUAGES CXX)

find_package(hedgerow CONFIG REQUIRED)
add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE hedgerow::hedgerow)
