add_library(mock_cuda MODULE libcuda.cpp)
target_link_libraries(mock_cuda PRIVATE weir_warnings)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)

add_library(own_locale MODULE own_locale.cpp)
target_link_libraries(own_locale PRIVATE weir_warnings)

if(TARGET weir_rdma)
  add_library(verbs_spy MODULE verbs_spy.cpp)
  target_link_libraries(verbs_spy PRIVATE weir_warnings ibverbs ${CMAKE_DL_LIBS})
  # It finds the real functions by name.
  target_link_options(verbs_spy PRIVATE LINKER:--no-as-needed)
endif()

# It stands for a network, and must keep up in every build.
add_executable(path_relay path_relay.cpp)
target_link_libraries(path_relay PRIVATE weir_warnings)
target_compile_options(path_relay PRIVATE -O2 -fno-sanitize=all)
set_target_properties(path_relay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(without_perf without_perf.cpp)
target_link_libraries(without_perf PRIVATE weir_warnings)
target_compile_options(without_perf PRIVATE -fno-sanitize=all)
set_target_properties(without_perf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
