find_package(CLI11 2.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weir_command ${sources})
add_executable(weir::command ALIAS weir_command)
target_link_libraries(weir_command PRIVATE weir weir_internals CLI11::CLI11)
set_target_properties(weir_command PROPERTIES
  OUTPUT_NAME weir
  EXPORT_NAME command
  RUNTIME_OUTPUT_DIRECTORY ${weir_tree}/bin)
weir_finds_library(weir_command ${bin_to_lib} ../lib)
