# The tracer is a plug-in of GStreamer's that links the library, and never the other way round.
pkg_check_modules(gstreamer QUIET IMPORTED_TARGET gstreamer-base-1.0>=1.18)
if(NOT gstreamer_FOUND)
  message(STATUS "The GStreamer tracer is not built: that needs libgstreamer1.0-dev")
  return()
endif()

add_library(gstweir MODULE
  flow.cpp helper_threads.cpp queue.cpp reading.cpp session.cpp sessions.cpp settings.cpp
  strand.cpp topology.cpp tracer.cpp)
target_link_libraries(gstweir PRIVATE weir weir_internals PkgConfig::gstreamer)
target_compile_definitions(gstweir PRIVATE
  GST_USE_UNSTABLE_API PACKAGE="weir" WEIR_VERSION="${PROJECT_VERSION}")
set_target_properties(gstweir PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gstreamer-1.0)
weir_finds_library(gstweir ..)
install(TARGETS gstweir DESTINATION ${CMAKE_INSTALL_LIBDIR}/gstreamer-1.0)
