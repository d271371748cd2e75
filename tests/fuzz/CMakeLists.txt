# Only the sources behind each parser, so that the fuzzers build in seconds.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB transports ${src}/link/memory/*.cpp ${src}/link/transports/*.cpp)
set(sources core/clock core/units core/value
  host/address host/interfaces host/kernel_file host/mac host/plugin host/protocol_counters host/socket
  link/control/codec link/plan link/session/permissions report/json_reader report/json_writer)
list(TRANSFORM sources REPLACE ".+" "${src}/\\0.cpp")
add_executable(fuzz_control control.cpp ${sources} ${transports})
target_compile_definitions(fuzz_control PRIVATE WEIR_PLUGIN_FOLDER="none")
target_include_directories(fuzz_control PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fuzz_control PRIVATE weir_internals PkgConfig::mnl)
target_compile_options(fuzz_control PRIVATE -fsanitize=fuzzer)
target_link_options(fuzz_control PRIVATE -fsanitize=fuzzer)

# RapidJSON's stack adds to a null pointer before it first allocates.
set_source_files_properties(${src}/report/json_reader.cpp ${src}/report/json_writer.cpp
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)

# New finds go to the first folder, in the build tree.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus)
add_test(NAME fuzz_control
  COMMAND fuzz_control -seed=1 -runs=100000 corpus ${CMAKE_CURRENT_SOURCE_DIR}/control_seeds)
