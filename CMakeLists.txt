cmake_minimum_required(VERSION 3.20)
project(hedgerow VERSION 0.1.0 LANGUAGES CXX)

option(HEDGEROW_WERROR "Treat compiler warnings as errors" OFF)
option(HEDGEROW_SIMDE "Emulate AVX-512 through SIMDe, to test it on AVX2" OFF)
set(HEDGEROW_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(MSVC)
  add_compile_options(/W3 /utf-8 $<$<BOOL:${HEDGEROW_WERROR}>:/WX>)
else()
  # No contraction: a sum must round the same way wherever the compiler places it.
  add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno
                      $<$<BOOL:${HEDGEROW_WERROR}>:-Werror>)
endif()
if(WIN32)
  # Otherwise a mutex crashes when another package has loaded an older C++ runtime first.
  add_compile_definitions(_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
endif()
if(HEDGEROW_SANITIZE)
  add_compile_options(-fsanitize=${HEDGEROW_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${HEDGEROW_SANITIZE})
endif()

find_package(Threads REQUIRED)

file(GLOB core_sources CONFIGURE_DEPENDS
     cpp/support/*.cpp cpp/kernels/*.cpp cpp/forest/*.cpp cpp/learned/*.cpp cpp/bayes/*.cpp
     cpp/cluster/*.cpp cpp/views/*.cpp cpp/counting/*.cpp cpp/networks/*.cpp cpp/model/*.cpp
     cpp/text/*.cpp)
add_library(hedgerow STATIC ${core_sources})
add_library(hedgerow::hedgerow ALIAS hedgerow)
target_compile_features(hedgerow PUBLIC cxx_std_20)
target_include_directories(hedgerow PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp>)
target_link_libraries(hedgerow PUBLIC Threads::Threads)
add_subdirectory(cpp/kernels)
if(NOT MSVC)
  # Otherwise GCC vectorizes no loop that chooses between two floats.
  file(GLOB vector_sources CONFIGURE_DEPENDS cpp/views/*.cpp cpp/counting/*.cpp cpp/networks/*.cpp
       cpp/model/*.cpp)
  set_source_files_properties(${vector_sources} PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Fusing two turns of an outer loop leaves the inner one scalar.
    set_property(SOURCE cpp/views/projection.cpp APPEND PROPERTY COMPILE_OPTIONS
                 -fno-loop-unroll-and-jam)
  endif()
endif()

if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  # NO_EXTRAS: link-time optimization could move one instruction set's code into another's.
  # It has the C library's functions too, so that the tests and the sanitizers reach them.
  pybind11_add_module(_core NO_EXTRAS ${binding_sources} cpp/c/hedgerow.cpp)
  target_link_libraries(_core PRIVATE hedgerow)
  target_compile_definitions(_core PRIVATE HEDGEROW_VERSION="${SKBUILD_PROJECT_VERSION_FULL}")
  # The bindings hold no hot loop, and optimizing their templates would double the build's time.
  target_compile_options(_core PRIVATE $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${MSVC}>>>:-O1>)
  install(TARGETS _core DESTINATION hedgerow COMPONENT python)
else()
  add_library(hedgerow_c SHARED cpp/c/hedgerow.cpp)
  add_library(hedgerow::c ALIAS hedgerow_c)
  target_link_libraries(hedgerow_c PRIVATE hedgerow)
  target_include_directories(hedgerow_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/c>)
  set_target_properties(hedgerow_c PROPERTIES EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION 0)
  include(cmake/install.cmake)
endif()
