file(GLOB examples CONFIGURE_DEPENDS *.c *.cpp)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set(library weir::weir)
  if(name MATCHES "^google_")
    set(library weir::benchmark_main)
  endif()
  target_link_libraries(${name} PRIVATE ${library} weir_warnings)
  add_test(NAME example.${name} COMMAND ${name})
endforeach()

find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(camera PRIVATE Threads::Threads)
target_link_libraries(recompress PRIVATE Threads::Threads ZLIB::ZLIB)
target_link_libraries(tbb_stages PRIVATE Threads::Threads TBB::tbb)

# LuaJIT cannot load a library that was built with a sanitiser.
if(NOT WEIR_SANITIZE)
  add_test(NAME example.primes
    COMMAND luajit ${CMAKE_CURRENT_SOURCE_DIR}/primes.lua --benchmark_min_time=0.05s)
  set_tests_properties(example.primes PROPERTIES
    ENVIRONMENT LUA_PATH=${PROJECT_BINARY_DIR}/share/lua/5.1/?.lua)
endif()
