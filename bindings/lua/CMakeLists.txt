# The module is told where the library lies from its own folder, once for each tree.
function(configure_lua_module module_folder library_folder output)
  file(RELATIVE_PATH library_from_module ${module_folder}
    ${library_folder}/libweir.so.${PROJECT_VERSION})
  configure_file(weir/bench.lua ${output} @ONLY)
endfunction()

set(module lua/5.1/weir)
configure_lua_module(${PROJECT_BINARY_DIR}/share/${module} ${PROJECT_BINARY_DIR}/lib
  ${PROJECT_BINARY_DIR}/share/${module}/bench.lua)
configure_lua_module(${CMAKE_INSTALL_FULL_DATADIR}/${module} ${CMAKE_INSTALL_FULL_LIBDIR}
  to_install/bench.lua)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/to_install/bench.lua
  DESTINATION ${CMAKE_INSTALL_DATADIR}/${module})

foreach(part case loop)
  configure_file(weir/bench/${part}.lua ${PROJECT_BINARY_DIR}/share/${module}/bench/${part}.lua
    COPYONLY)
endforeach()
install(DIRECTORY weir/bench DESTINATION ${CMAKE_INSTALL_DATADIR}/${module})
