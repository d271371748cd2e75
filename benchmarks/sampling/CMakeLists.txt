# The programs that sampling.py runs. For the peer, put the folder of a nanobench that is already
# built (nanobench.h and libnanobench.a) in CMAKE_PREFIX_PATH.

add_executable(weir_kernels weir_kernels.cpp)
target_link_libraries(weir_kernels PRIVATE weir weir_warnings)

find_path(NANOBENCH_INCLUDE nanobench.h)
find_library(NANOBENCH_LIBRARY nanobench)
if(NANOBENCH_INCLUDE AND NANOBENCH_LIBRARY)
  add_executable(nanobench_kernels nanobench_kernels.cpp)
  target_include_directories(nanobench_kernels SYSTEM PRIVATE ${NANOBENCH_INCLUDE})
  target_link_libraries(nanobench_kernels PRIVATE ${NANOBENCH_LIBRARY} weir_warnings)
endif()
