# Back ends with heavy dependencies. Each is built only where its packages are found, and is loaded
# only when a run asks for it (src/host/plugin.hpp). They use the library's internals, so their
# folder carries its whole version.

set(weir_plugin_folder weir-${PROJECT_VERSION})

# weir_plugin(NAME FOLDER MODULE...) makes NAME.so, as the target weir_NAME, from the sources under
# FOLDER and the pkg-config MODULEs. The command depends on it, so that building one builds both.
function(weir_plugin name folder)
  if(WEIR_PLUGINS)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${ARGN})
  endif()
  if(NOT TARGET PkgConfig::${name})
    message(STATUS "Building without ${name}, which needs: ${ARGN}")
    return()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(weir_${name} MODULE ${sources})
  target_link_libraries(weir_${name} PRIVATE weir weir_internals PkgConfig::${name})
  target_compile_options(weir_${name} PRIVATE -fno-semantic-interposition)
  target_link_options(weir_${name} PRIVATE LINKER:-Bsymbolic-functions)
  set_target_properties(weir_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${weir_plugin_folder})
  weir_finds_library(weir_${name} ..)
  install(TARGETS weir_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${weir_plugin_folder})
  add_dependencies(weir_command weir_${name})
endfunction()
