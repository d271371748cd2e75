find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Unit tests: any *_test.cpp under here, in a folder named like the one under src/.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${unit_sources})
weir_compile_by_folder(unit_tests)
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE weir_whole GTest::gmock GTest::gtest_main rapidcheck)
target_compile_definitions(unit_tests PRIVATE WEIR_SOURCE="${PROJECT_SOURCE_DIR}")
# Optimising tests only makes them slower to build.
target_compile_options(unit_tests PRIVATE -O0)
target_precompile_headers(unit_tests PRIVATE
  <algorithm> <chrono> <filesystem> <thread> <fmt/format.h> <gmock/gmock.h> <rapidcheck.h>)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT 120)

add_executable(counted_cases micro/counted_cases.cpp)
target_link_libraries(counted_cases PRIVATE weir weir_warnings)

# The linters run beside the tests, on the time that those leave.
if(CMAKE_EXPORT_COMPILE_COMMANDS AND NOT WEIR_SANITIZE)
  add_test(NAME lint COMMAND nice -n 19 ${PROJECT_SOURCE_DIR}/scripts/lint ${PROJECT_BINARY_DIR})
  set_tests_properties(lint PROPERTIES COST 1000 TIMEOUT 3600)
endif()

# System tests drive the real command: any system/test_*.py. They use Debian's Python, which has the
# packages that scripts/test installs. Files run side by side, and then the tests marked `alone`.
function(weir_system_test name marks)
  add_test(NAME system.${name} COMMAND /usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider
    -m ${marks} --junit-xml=${PROJECT_BINARY_DIR}/results/system.${name}.xml ${ARGN})
  # pytest's status is 5 if the marks leave no test.
  set_tests_properties(system.${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 5
    ENVIRONMENT "WEIR_BUILD=${PROJECT_BINARY_DIR}")
endfunction()

file(GLOB system_tests CONFIGURE_DEPENDS system/test_*.py)
list(FILTER system_tests EXCLUDE REGEX "test_rdma|test_stock_host")
foreach(file ${system_tests})
  get_filename_component(name ${file} NAME_WE)
  if(name STREQUAL test_transports)  # One boot of the virtual machine serves all three.
    list(APPEND file ${CMAKE_CURRENT_SOURCE_DIR}/system/test_rdma.py
      ${CMAKE_CURRENT_SOURCE_DIR}/system/test_stock_host.py)
  endif()
  weir_system_test(${name} "not alone" ${file})
endforeach()
weir_system_test(alone alone ${CMAKE_CURRENT_SOURCE_DIR}/system)
set_tests_properties(system.test_transports system.test_two_machines system.test_sweep
  PROPERTIES COST 100)  # The longest.
set_tests_properties(system.alone PROPERTIES RUN_SERIAL ON)

add_executable(simulated_fleet fleet/simulated_fleet.cpp)
target_include_directories(simulated_fleet PRIVATE .)
target_link_libraries(simulated_fleet PRIVATE weir_whole)

add_executable(suite_fixture system/suite_fixture.cpp)
target_link_libraries(suite_fixture PRIVATE weir weir_warnings)
add_subdirectory(gbench)
add_executable(front_cases micro/front_cases.cpp)
target_link_libraries(front_cases PRIVATE weir weir_warnings)
# One case must fold to an empty loop, which a sanitiser's checks in it would prevent.
target_compile_options(front_cases PRIVATE -O2 -fno-sanitize=all)

add_executable(weir_cases compare/weir_cases.cpp)
target_link_libraries(weir_cases PRIVATE weir weir_warnings)
target_compile_options(weir_cases PRIVATE -O2 -fno-sanitize=all)

# One suite for system/test_compare.py, on Google's library and on Weir's.
find_package(benchmark REQUIRED)
add_executable(google_cases_on_google compare/google_cases.cpp)
target_link_libraries(google_cases_on_google PRIVATE benchmark::benchmark)
add_executable(google_cases_on_weir compare/google_cases.cpp)
target_link_libraries(google_cases_on_weir PRIVATE weir::benchmark)
foreach(library IN ITEMS google weir)
  target_link_libraries(google_cases_on_${library} PRIVATE weir_warnings)
  target_compile_options(google_cases_on_${library} PRIVATE -O2 -fno-sanitize=all)
endforeach()

find_package(TBB REQUIRED)
target_link_libraries(unit_tests PRIVATE TBB::tbb)
# The probes run in other people's threads, so ThreadSanitizer checks them in every build. The
# program has its own copy of them, compiled as one file; the rest comes from the library.
if(NOT WEIR_SANITIZE)
  file(GLOB probe_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/pipeline/probes/*.cpp)
  list(FILTER probe_sources EXCLUDE REGEX c_front)
  list(TRANSFORM probe_sources REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" probe_includes ${probe_sources})
  file(GENERATE OUTPUT all_probes.cpp CONTENT "${probe_includes}")
  add_library(sanitised_probes OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_probes.cpp)
  set_target_properties(sanitised_probes PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(sanitised_probes PUBLIC weir_whole)
  target_compile_options(sanitised_probes PUBLIC -O1 -fsanitize=thread PRIVATE -w)
  add_executable(probe_races pipeline/races.cpp)
  target_include_directories(probe_races PRIVATE .)
  target_link_libraries(probe_races PRIVATE sanitised_probes -fsanitize=thread)
  # GCC 12's ThreadSanitizer cannot cope with the widest address randomisation.
  add_test(NAME probes.races COMMAND setarch -R $<TARGET_FILE:probe_races>)
  set_tests_properties(probes.races PROPERTIES TIMEOUT 120)
else()
  add_subdirectory(sanitisers)
endif()
add_subdirectory(mocks)

pkg_check_modules(open_mpi REQUIRED IMPORTED_TARGET ompi-c)
add_executable(watched_cases micro/watched_cases.cpp)
target_link_libraries(watched_cases PRIVATE weir::benchmark weir_warnings PkgConfig::open_mpi)
target_compile_definitions(watched_cases PRIVATE OMPI_SKIP_MPICXX)
add_executable(own_mpi fleet/own_mpi.cpp)
target_link_libraries(own_mpi PRIVATE weir weir_warnings PkgConfig::open_mpi)

add_executable(planted_limits profile/planted_limits.cpp)
target_link_libraries(planted_limits PRIVATE Threads::Threads weir_warnings)
target_compile_options(planted_limits PRIVATE -O2 -g -fomit-frame-pointer -fno-sanitize=all)
target_link_options(planted_limits PRIVATE -fno-sanitize=all)
