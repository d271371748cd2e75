# The programs that links.py runs beside Weir. None links to Weir, so they share none of its faults.

add_library(bare_support STATIC bare/options.cpp bare/peer_process.cpp bare/socket.cpp)
target_link_libraries(bare_support PUBLIC weir_warnings)

function(add_bare_program program)
  add_executable(${program} bare/${program}.cpp)
  target_link_libraries(${program} PRIVATE bare_support ${ARGN})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

foreach(program IN ITEMS gap_observer ping_pong tcp_stream udp_stream)
  add_bare_program(${program})
endforeach()

find_package(PkgConfig REQUIRED)
pkg_check_modules(URING QUIET IMPORTED_TARGET liburing>=2.3)
if(URING_FOUND)
  add_bare_program(requests PkgConfig::URING)
endif()

# The scripts build these themselves, beside a peer. Here they are built so that they are checked.
add_library(checked_suites OBJECT
  compare_targets/rare_suite.cpp compare_targets/switched_suite.cpp
  functions/google_suite.cpp functions/planted_google.cpp
  functions/planted_step.cpp functions/planted_weir.cpp functions/weir_kernels.cpp)
target_link_libraries(checked_suites PRIVATE weir::weir weir::benchmark weir_warnings)

# What fronts.py runs.
foreach(source IN ITEMS c_front.c cpp_front.cpp)
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} fronts/${source})
  target_link_libraries(${program} PRIVATE weir::weir weir_warnings m)
  # Where a loop lies in the cache lines can matter more than what is being compared.
  target_compile_options(${program} PRIVATE -falign-loops=64 $<$<CXX_COMPILER_ID:GNU>:-falign-jumps=64>)
endforeach()

# What counting costs a function benchmark.
add_executable(counters counters.cpp)
target_link_libraries(counters PRIVATE weir_whole)

# The packet engine with no transport under it.
add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE weir_whole)

# What bottlenecks.py runs.
add_executable(generated_pipeline generated_pipeline/design.cpp generated_pipeline/main.cpp)
target_link_libraries(generated_pipeline PRIVATE weir_whole Boost::headers)

# What probes.py runs.
add_executable(probe_costs probes/probes.cpp probes/c_loop.c)
target_link_libraries(probe_costs PRIVATE weir weir_internals)

add_executable(pipeline_analysis pipeline_analysis.cpp)
target_link_libraries(pipeline_analysis PRIVATE weir_whole)

# What repairs.py, fleet_verdict.py, path_scores.py and profiles.py run. The tests build these too.
if(NOT WEIR_BUILD_TESTS)
  add_executable(path_relay ${PROJECT_SOURCE_DIR}/tests/mocks/path_relay.cpp)
  set_target_properties(path_relay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_executable(without_perf ${PROJECT_SOURCE_DIR}/tests/mocks/without_perf.cpp)
  set_target_properties(without_perf PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

  add_executable(simulated_fleet ${PROJECT_SOURCE_DIR}/tests/fleet/simulated_fleet.cpp)
  target_include_directories(simulated_fleet PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(simulated_fleet PRIVATE weir_whole)
  set_target_properties(simulated_fleet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

  find_package(ZLIB REQUIRED)
  add_executable(recompress ${PROJECT_SOURCE_DIR}/examples/recompress.cpp)
  target_link_libraries(recompress PRIVATE weir::weir weir_warnings Threads::Threads ZLIB::ZLIB)
  set_target_properties(recompress PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endif()
