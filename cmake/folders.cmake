# Where things lie. The build tree has the shape of an installed one, with bin/, lib/ and share/, and
# both refer to themselves by relative paths only, so they can be moved.

set(weir_tree ${PROJECT_BINARY_DIR})
if(CMAKE_CONFIGURATION_TYPES)
  string(APPEND weir_tree /$<CONFIG>)
endif()

set(bin_to_lib ../lib)
set(lib_to_bin ../bin)
# GNUInstallDirs writes to the cache, where it would also move what a parent project installs.
if(WEIR_INSTALL)
  if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_INSTALL_LIBDIR)
    set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Library folder, relative to the prefix")
  endif()
  include(GNUInstallDirs)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME weir)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
endif()
