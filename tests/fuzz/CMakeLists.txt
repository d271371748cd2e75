# A target is targets/NAME.hpp, with its inputs in seeds/NAME. The `fuzz` preset makes a libFuzzer
# program of each. A build with tests replays the seeds instead, and this many mutations of them.
set(targets arguments control iperf3 kernel output packets plans programs records results shell)
set(mutations 5000 3000 1000 1000 3000 2000 1000 300 2000 1500 5000)

add_library(fuzz_support OBJECT mutate.cpp stand_ins.cpp)
target_include_directories(fuzz_support PUBLIC . ..)
target_link_libraries(fuzz_support PUBLIC weir_whole PkgConfig::weir_mnl)
set_source_files_properties(mutate.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
# A plug-in cannot be linked to, and this is its part that reads what a peer sent.
target_sources(fuzz_support PRIVATE ${PROJECT_SOURCE_DIR}/src/link/transports/rdma/address.cpp)

if(WEIR_BUILD_TESTS)
  add_executable(fuzz_replay replay.cpp)
  target_link_libraries(fuzz_replay PRIVATE fuzz_support)
  target_compile_options(fuzz_support PUBLIC -O0)
  foreach(target count IN ZIP_LISTS targets mutations)
    add_test(NAME fuzz.${target}
      COMMAND fuzz_replay ${target} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${target} ${count})
    set_tests_properties(fuzz.${target} PROPERTIES TIMEOUT 120)
  endforeach()
endif()

if(WEIR_BUILD_FUZZERS)
  add_custom_target(fuzzers)
  foreach(target IN LISTS targets)
    add_executable(fuzz_${target} fuzzer.cpp)
    target_compile_definitions(fuzz_${target} PRIVATE
      WEIR_FUZZ_TARGET=${target} WEIR_FUZZ_HEADER="targets/${target}.hpp")
    target_link_libraries(fuzz_${target} PRIVATE fuzz_support -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${target})
  endforeach()

  # RapidJSON's stack adds to a null pointer before it first allocates.
  set(report ${PROJECT_SOURCE_DIR}/src/report)
  set_source_files_properties(${report}/json_reader.cpp ${report}/json_writer.cpp
    TARGET_DIRECTORY weir PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()
