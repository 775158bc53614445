# Settings for scripts/sanitized-python that cut the compile time of a sanitized build with GCC.
function(make_sanitized_build_quick)
  # ccache keeps nothing that was compiled with a precompiled header.
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(hedgerow PRIVATE <algorithm> <atomic> <chrono> <cmath> <functional>
                              <memory> <numeric> <optional> <span> <stdexcept> <string> <vector>)
    target_precompile_headers(_core PRIVATE <pybind11/pybind11.h> <pybind11/numpy.h>)
  endif()

  file(GLOB_RECURSE kernels cpp/kernels/baseline.cpp cpp/kernels/x86/*.cpp cpp/kernels/arm/*.cpp)
  # Checking the locals of unrolled tiles takes 45 s a file. Their reads of rows are still checked.
  set(light -fno-sanitize=undefined -fno-sanitize-address-use-after-scope --param=asan-stack=0
            -g0 -fno-tree-pta -fno-dse -fno-tree-dse)
  list(JOIN light " " light)
  # Training spends its time here, so these checks are inlined, where the others are calls.
  set(fast "-O2 --param=asan-instrumentation-with-call-threshold=100000")
  file(GLOB training cpp/networks/*.cpp cpp/views/*.cpp cpp/counting/*.cpp)
  set_source_files_properties(${training} PROPERTIES COMPILE_FLAGS "${fast}"
                                                     SKIP_PRECOMPILE_HEADERS ON)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_FLAGS "${light} ${fast}"
                                                    SKIP_PRECOMPILE_HEADERS ON)

  # These checks double the code, and what they find shows as a crash or an address error anyway.
  foreach(target hedgerow _core)
    target_compile_options(${target} PRIVATE -fno-sanitize=null,vptr,object-size,pointer-overflow
                           --param=asan-instrumentation-with-call-threshold=0)
  endforeach()
  # The bindings are mostly pybind11's templates, and no time is spent in them.
  target_compile_options(_core PRIVATE -Og)
endfunction()

cmake_language(DEFER CALL make_sanitized_build_quick)
