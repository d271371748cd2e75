file(GLOB examples CONFIGURE_DEPENDS *.c *.cpp)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set(library weir::weir)
  if(name MATCHES "^google_")
    set(library weir::benchmark_main)
  endif()
  target_link_libraries(${name} PRIVATE ${library} weir_warnings)
  if(NOT name STREQUAL measure_fleet)  # It needs mpirun, so tests/system/test_fleet.py runs it.
    add_test(NAME example.${name} COMMAND ${name})
  endif()
endforeach()

find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(camera PRIVATE Threads::Threads)
target_link_libraries(recompress PRIVATE Threads::Threads ZLIB::ZLIB)
target_link_libraries(tbb_filters PRIVATE Threads::Threads TBB::tbb)
target_link_libraries(tbb_stages PRIVATE Threads::Threads TBB::tbb)
if(WEIR_SANITIZE MATCHES thread)  # It cannot see how libtbb hands over its tasks.
  set_tests_properties(example.tbb_filters example.tbb_stages PROPERTIES DISABLED ON)
endif()

set(luajit luajit)
if(WEIR_SANITIZE)
  set(luajit ${PROJECT_BINARY_DIR}/tests/sanitisers/path/luajit)
endif()
add_test(NAME example.primes
  COMMAND ${luajit} ${CMAKE_CURRENT_SOURCE_DIR}/primes.lua --benchmark_min_time=0.05s)
set_tests_properties(example.primes PROPERTIES
  ENVIRONMENT LUA_PATH=${PROJECT_BINARY_DIR}/share/lua/5.1/?.lua)
