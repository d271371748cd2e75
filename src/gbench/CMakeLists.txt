# The Google Benchmark front. It is a library of its own, so that libweir.so has none of Google's
# names, and so that what links it gets C++11 and these headers only.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")

add_library(weir_benchmark SHARED ${sources})
weir_compile_by_folder(weir_benchmark)
target_include_directories(weir_benchmark PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/weir-benchmark>)
target_compile_features(weir_benchmark INTERFACE cxx_std_11)
target_compile_options(weir_benchmark PRIVATE -fno-semantic-interposition)
target_link_libraries(weir_benchmark PRIVATE weir weir_internals INTERFACE -pthread)
# It times an empty loop, to compare a suite's optimised bodies with.
set_source_files_properties(measure.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_target_properties(weir_benchmark PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${weir_tree}/lib)
weir_finds_library(weir_benchmark .)
weir_export(weir_benchmark ${PROJECT_SOURCE_DIR}/cmake/weir-benchmark.map)

add_library(weir_benchmark_main STATIC main.cpp)
target_link_libraries(weir_benchmark_main PUBLIC weir_benchmark)
set_target_properties(weir_benchmark_main PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  ARCHIVE_OUTPUT_DIRECTORY ${weir_tree}/lib)

foreach(name IN ITEMS benchmark benchmark_main)
  add_library(weir::${name} ALIAS weir_${name})
  set_target_properties(weir_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()

# A package called `benchmark` in FOLDER, which lies two levels below the libraries. HEADERS may be
# relative to those.
function(weir_benchmark_package folder headers)
  file(READ ${PROJECT_SOURCE_DIR}/cmake/benchmark-config.cmake.in text)
  string(CONFIGURE "${text}" text @ONLY)
  file(GENERATE OUTPUT ${folder}/benchmark-config.cmake CONTENT "${text}")
  file(GENERATE OUTPUT ${folder}/benchmark-config-version.cmake
    INPUT ${PROJECT_SOURCE_DIR}/cmake/benchmark-config-version.cmake)
endfunction()

if(PROJECT_IS_TOP_LEVEL)
  weir_benchmark_package(${weir_tree}/lib/cmake/weir-benchmark
    ${PROJECT_SOURCE_DIR}/include/weir-benchmark)
endif()
