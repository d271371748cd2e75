# Suites for system/test_google_front.py, built as old suites are, and optimised in any build type.
add_executable(google_behaviours behaviours.cpp)
target_link_libraries(google_behaviours PRIVATE weir::benchmark weir_warnings)
target_compile_options(google_behaviours PRIVATE -O2)

add_executable(google_registrations registrations.cpp)
target_link_libraries(google_registrations PRIVATE weir::benchmark_main weir_warnings)
target_compile_options(google_registrations PRIVATE -O0 -fno-exceptions)
# UBSan checks a call from the library by the object's type information.
if(NOT WEIR_SANITIZE MATCHES undefined)
  target_compile_options(google_registrations PRIVATE -fno-rtti)
endif()

set_target_properties(google_behaviours google_registrations PROPERTIES CXX_STANDARD 14)

add_executable(google_own_main own_program.cpp)
target_link_libraries(google_own_main PRIVATE weir::benchmark weir_warnings)
add_executable(google_weirs_main own_program.cpp)
target_link_libraries(google_weirs_main PRIVATE weir::benchmark_main weir_warnings)
target_compile_definitions(google_weirs_main PRIVATE WITHOUT_MAIN)
foreach(name IN ITEMS google_own_main google_weirs_main)
  set_target_properties(${name} PROPERTIES CXX_STANDARD 11)
  target_compile_options(${name} PRIVATE -O0)
endforeach()
