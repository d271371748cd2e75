# The library is every source but those of the command, so a new file needs no entry here.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/[^/]*$")
list(FILTER library_sources EXCLUDE REGEX "/src/gbench/[^/]*$")
# Each folder under transports/ is a plug-in.
list(FILTER library_sources EXCLUDE REGEX "/src/link/transports/[^/]*/[^/]*$")
list(FILTER library_sources EXCLUDE REGEX "/src/fleet/mpi/[^/]*$")

# What code that includes the headers under src/ needs: the library, the command and the tests.
add_library(weir_internals INTERFACE)
target_include_directories(weir_internals INTERFACE .)
target_link_libraries(weir_internals INTERFACE weir_warnings Threads::Threads)
# A static fmt, as a parent project often has, is seldom fit to go into a shared library.
get_target_property(fmt_type fmt::fmt TYPE)
if(fmt_type STREQUAL "STATIC_LIBRARY")
  target_link_libraries(weir_internals INTERFACE fmt::fmt-header-only)
else()
  target_link_libraries(weir_internals INTERFACE fmt::fmt)
endif()

add_library(weir SHARED ${library_sources})
add_library(weir::weir ALIAS weir)
# The measuring loops are apart, so that the size of the rest does not limit what is inlined in them.
weir_compile_by_folder(weir link/engine link/iperf3 link/transports pipeline/probes)
target_precompile_headers(weir PRIVATE
  <algorithm> <array> <atomic> <charconv> <chrono> <cmath> <deque> <filesystem> <functional> <list>
  <map> <memory> <mutex> <optional> <random> <set> <span> <thread> <unordered_map> <variant>
  <fmt/format.h>)
target_include_directories(weir PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(weir PUBLIC cxx_std_20)
target_link_libraries(weir PRIVATE
  weir_internals Boost::headers CLI11::CLI11 PkgConfig::weir_mnl PkgConfig::weir_sodium)
target_link_libraries(weir PRIVATE ${WEIR_PFM_LIBRARY} ${WEIR_ZYDIS_LIBRARY} ${CMAKE_DL_LIBS})
# Calls within the library go straight to their target, as in a static one.
target_compile_options(weir PRIVATE -fno-semantic-interposition)
target_link_options(weir PRIVATE LINKER:-Bsymbolic-functions)
weir_export(weir ${PROJECT_SOURCE_DIR}/cmake/weir.map)
set_target_properties(weir PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${weir_tree}/lib)
include(${PROJECT_SOURCE_DIR}/cmake/page_assets.cmake)
weir_embed_page_assets(weir)

# Every result records how Weir was built. Characters that a definition cannot hold become spaces.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
get_directory_property(build_options COMPILE_OPTIONS)
string(REGEX REPLACE "[^-+=,./:_A-Za-z0-9]+" " " build_flags
  "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${build_options}")
set_property(SOURCE host/environment.cpp PROPERTY COMPILE_DEFINITIONS
  WEIR_VERSION="${PROJECT_VERSION}" WEIR_BUILD_TYPE="$<CONFIG>" "WEIR_BUILD_FLAGS=\"${build_flags}\"")

include(${PROJECT_SOURCE_DIR}/cmake/plans.cmake)
weir_embed_plans()
# Only its headers: Debian's target would also link a library.
target_include_directories(weir SYSTEM PRIVATE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(weir SYSTEM PRIVATE ${WEIR_LIBDW_HEADERS})
# A sweep finds the command relative to the library.
target_compile_definitions(weir PRIVATE WEIR_LIB_TO_BIN="${lib_to_bin}")

add_subdirectory(gbench)
if(WEIR_BUILD_COMMAND)
  add_subdirectory(cli)
endif()

target_compile_definitions(weir PRIVATE WEIR_PLUGIN_FOLDER="${weir_plugin_folder}")

weir_plugin(xdp link/transports/xdp libxdp libbpf>=0.7)
weir_plugin(dpdk link/transports/dpdk libdpdk>=22.11)
weir_plugin(rdma link/transports/rdma libibverbs>=1.12 libmlx5 librdmacm>=1.2)
weir_plugin(mpi fleet/mpi ompi-c)
if(TARGET weir_dpdk)
  # DPDK 22.11 calls its functions for a GPU's memory experimental.
  target_compile_definitions(weir_dpdk PRIVATE ALLOW_EXPERIMENTAL_API)
endif()

# The library with nothing hidden, for tests and benchmarks of its parts.
if(WEIR_BUILD_TESTS OR WEIR_BUILD_BENCHMARKS OR WEIR_BUILD_FUZZERS)
  add_library(weir_whole STATIC $<TARGET_OBJECTS:weir>)
  target_include_directories(weir_whole INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(weir_whole PUBLIC $<TARGET_PROPERTY:weir,LINK_LIBRARIES>)
endif()
