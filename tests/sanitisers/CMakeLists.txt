add_executable(planted_fault planted_fault.cpp)
target_link_libraries(planted_fault PRIVATE weir_warnings Threads::Threads)

add_executable(probe_races ../pipeline/races.cpp)
target_include_directories(probe_races PRIVATE ..)
target_link_libraries(probe_races PRIVATE weir_whole)
add_test(NAME probes.races COMMAND probe_races)

# Whatever loads a sanitised library needs the sanitiser too. The tests find these stand-ins first
# in their PATH.
function(stand_in names command)
  foreach(name ${names})
    file(GENERATE OUTPUT path/${name} CONTENT "#!/bin/bash\n${command} \"$@\"\n"
      FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE WORLD_READ WORLD_EXECUTE)
  endforeach()
endfunction()

# Each compiler has a runtime of its own, so this build's stands in for all.
set(flags "-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all")
stand_in("cc;gcc;clang" "exec ${CMAKE_C_COMPILER} ${flags}")
stand_in("c++;g++;clang++" "exec ${CMAKE_CXX_COMPILER} ${flags}")

set(runtime asan)
if(WEIR_SANITIZE MATCHES thread)
  set(runtime tsan)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set(runtime clang_rt.${runtime}-${CMAKE_SYSTEM_PROCESSOR})
endif()
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib${runtime}.so
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
# The runtime looks for the C++ library's functions only once, as it starts.
set(preload LD_PRELOAD=${runtime}:libstdc++.so.6)
foreach(name luajit gst-launch-1.0 mpirun)
  find_program(${name}_program ${name} REQUIRED)
endforeach()
stand_in(luajit "${preload} exec -a luajit ${luajit_program}")
stand_in(gst-launch-1.0 "${preload} exec ${gst-launch-1.0_program}")

# Python leaks by itself. So does Open MPI, in modules that it unloads, which no suppression can
# name; the unit tests run whole jobs without it.
set(may_leak "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0")
stand_in(sanitised-python "${preload} ${may_leak} exec /usr/bin/python3")
stand_in(mpirun "${may_leak} exec ${mpirun_program}")
