# Back ends with heavy dependencies. WEIR_PLUGINS says which are built, and each is loaded only when
# a run asks for it (src/host/plugin.hpp). They use the library's internals, so their folder carries
# its whole version.

set(weir_plugin_folder weir-${PROJECT_VERSION})

# Those that were asked for by name, and so must be built.
string(TOLOWER "${WEIR_PLUGINS}" weir_named_plugins)
string(REGEX MATCHALL "[^;, ]+" weir_named_plugins "${weir_named_plugins}")
if(NOT WEIR_PLUGINS OR weir_named_plugins MATCHES "^(on|yes|y|true|1)$")
  set(weir_named_plugins "")
endif()

# weir_find_plugin_libraries(NAME MODULE...) sets `builds_plugin`. If that is true, the pkg-config
# MODULEs are the target PkgConfig::weir_NAME.
function(weir_find_plugin_libraries name)
  set_property(GLOBAL APPEND PROPERTY weir_known_plugins ${name})
  set(builds_plugin OFF PARENT_SCOPE)
  if(NOT WEIR_PLUGINS OR (weir_named_plugins AND NOT name IN_LIST weir_named_plugins))
    return()
  endif()
  pkg_check_modules(weir_${name} QUIET IMPORTED_TARGET ${ARGN})
  list(JOIN ARGN " and " modules)
  if(weir_${name}_FOUND)
    set(builds_plugin ON PARENT_SCOPE)
  elseif(weir_named_plugins)
    message(FATAL_ERROR "WEIR_PLUGINS asks for ${name}, but pkg-config does not find ${modules}. "
                        "docs/install.md names the packages.")
  else()
    message(STATUS "Building without ${name}, which needs ${modules}")
  endif()
endfunction()

# weir_place_plugin(NAME TARGET FOLDER) puts it in a folder beside the library, and in the install
# component weir-NAME. It exports only its entry points.
function(weir_place_plugin name target folder)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${weir_tree}/lib/${folder})
  weir_finds_library(${target} ..)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
  set_property(GLOBAL APPEND PROPERTY weir_built_plugins ${name})
  if(WEIR_INSTALL)
    install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder} COMPONENT weir-${name})
  endif()
endfunction()

# weir_plugin(NAME FOLDER MODULE...) makes NAME.so, as the target weir_NAME, from the sources under
# FOLDER and the pkg-config MODULEs. The command depends on it, so that building one builds both.
function(weir_plugin name folder)
  weir_find_plugin_libraries(${name} ${ARGN})
  if(NOT builds_plugin)
    return()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(weir_${name} MODULE ${sources})
  weir_compile_by_folder(weir_${name})
  target_link_libraries(weir_${name} PRIVATE weir weir_internals PkgConfig::weir_${name})
  target_compile_options(weir_${name} PRIVATE -fno-semantic-interposition)
  set_target_properties(weir_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  weir_place_plugin(${name} weir_${name} ${weir_plugin_folder})
  if(TARGET weir_command)
    add_dependencies(weir_command weir_${name})
  endif()
endfunction()

function(weir_check_plugin_names)
  get_property(known GLOBAL PROPERTY weir_known_plugins)
  foreach(name IN LISTS weir_named_plugins)
    if(NOT name IN_LIST known)
      list(JOIN known ", " known)
      message(FATAL_ERROR "WEIR_PLUGINS: \"${name}\" is not one of ${known}")
    endif()
  endforeach()
endfunction()
