# The Debian packages that `cpack` makes: weir, and weir-NAME for each back end that was built.
# Weir's headers need no other package, so they are in weir and there is no weir-dev.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${weir_tree}/lib)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/conventions.cmake)
set(CPACK_WEIR_LIBDIR ${CMAKE_INSTALL_LIBDIR})
set(CPACK_WEIR_MULTIARCH ${CMAKE_LIBRARY_ARCHITECTURE})
set(CPACK_PACKAGE_CONTACT "Local build of Weir <nobody@weir.invalid>" CACHE STRING
  "Who answers for the Debian packages: NAME <ADDRESS>")
# Otherwise each package's description would open with the project's.
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")

# weir_package(NAME [DEPENDS ...] [SUGGESTS ...] DESCRIPTION LINE...). The libraries
# that it links need no mention.
function(weir_package name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "DEPENDS;SUGGESTS;DESCRIPTION")
  string(TOUPPER CPACK_DEBIAN_${name} prefix)
  set(${prefix}_PACKAGE_NAME ${name} PARENT_SCOPE)
  if(NOT name STREQUAL "weir")
    list(PREPEND given_DEPENDS "weir (= ${PROJECT_VERSION})")
    set(${prefix}_PACKAGE_SOURCE weir PARENT_SCOPE)
  endif()
  foreach(field IN ITEMS DEPENDS SUGGESTS)
    list(JOIN given_${field} ", " packages)
    set(${prefix}_PACKAGE_${field} "${packages}" PARENT_SCOPE)
  endforeach()
  list(JOIN given_DESCRIPTION "\n" description)
  set(${prefix}_DESCRIPTION "${description}" PARENT_SCOPE)
endfunction()

get_property(back_ends GLOBAL PROPERTY weir_built_plugins)
list(SORT back_ends)
list(TRANSFORM back_ends PREPEND weir-)
set(CPACK_COMPONENTS_ALL weir ${back_ends})

# Only suggested, since apt installs what is recommended, and DPDK and MPI are large.
weir_package(weir DEPENDS libdw1 SUGGESTS ${back_ends} linux-perf luajit DESCRIPTION
  "measures functions, network links and pipelines"
  "Weir tells how fast a function, a link or a pipeline is, how sure that figure"
  "is, and what limits it. This package has the command, the libraries with their"
  "headers, the Lua module and the manual.")
weir_package(weir-rdma DESCRIPTION
  "RDMA transport for Weir"
  "Lets Weir measure RDMA writes, sends and reads over InfiniBand and RoCE, with"
  "--transport rdma.")
# DPDK loads its drivers itself, so nothing links them. The package dpdk has only tools.
weir_package(weir-dpdk DEPENDS librte-meta-mempool librte-meta-net SUGGESTS dpdk DESCRIPTION
  "DPDK transport for Weir"
  "Lets Weir send and receive frames through a DPDK port, past the kernel, with"
  "--transport dpdk.")
weir_package(weir-xdp DESCRIPTION
  "AF_XDP transport for Weir"
  "Lets Weir send and receive frames through AF_XDP sockets, past the kernel's"
  "network stack, with --transport xdp.")
weir_package(weir-mpi DEPENDS openmpi-bin DESCRIPTION
  "MPI support for Weir"
  "Lets weir fleet measure the links among many hosts, when it is started by"
  "mpirun or srun.")
weir_package(weir-gstreamer SUGGESTS gstreamer1.0-tools DESCRIPTION
  "GStreamer tracer for Weir"
  "Finds the element that limits a GStreamer pipeline, in any program that is run"
  "with GST_TRACERS=weir.")

# CPack's own shlibs file would come with a warning for each plug-in.
set(control ${PROJECT_BINARY_DIR}/deb)
get_target_property(abi weir SOVERSION)
file(CONFIGURE OUTPUT ${control}/shlibs CONTENT
  "libweir ${abi} weir (>= ${PROJECT_VERSION})\nlibweir_benchmark ${abi} weir (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT ${control}/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_WEIR_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)

include(CPack)
