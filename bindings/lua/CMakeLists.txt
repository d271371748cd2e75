# The module is told where the library lies from its own folder, once for each tree.
function(configure_lua_module library_folder output)
  set(library_from_module ${library_folder}/libweir.so.${PROJECT_VERSION})
  configure_file(weir/bench.lua ${output} @ONLY)
endfunction()

set(module lua/5.1/weir)
configure_lua_module(../../../../lib for_build_tree.lua)
file(GENERATE OUTPUT ${weir_tree}/share/${module}/bench.lua
  INPUT ${CMAKE_CURRENT_BINARY_DIR}/for_build_tree.lua)
foreach(part case loop)
  file(GENERATE OUTPUT ${weir_tree}/share/${module}/bench/${part}.lua INPUT weir/bench/${part}.lua)
endforeach()

if(WEIR_INSTALL)
  file(RELATIVE_PATH module_to_lib
    ${CMAKE_INSTALL_FULL_DATADIR}/${module} ${CMAKE_INSTALL_FULL_LIBDIR})
  configure_lua_module(${module_to_lib} to_install/bench.lua)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/to_install/bench.lua
    DESTINATION ${CMAKE_INSTALL_DATADIR}/${module})
  install(DIRECTORY weir/bench DESTINATION ${CMAKE_INSTALL_DATADIR}/${module})
endif()
