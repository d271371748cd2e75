# The tracer is a plug-in of GStreamer's that links the library, and never the other way round.
weir_find_plugin_libraries(gstreamer gstreamer-base-1.0>=1.18)
if(NOT builds_plugin)
  return()
endif()

add_library(gstweir MODULE
  flow.cpp helper_threads.cpp queue.cpp reading.cpp session.cpp sessions.cpp settings.cpp
  strand.cpp topology.cpp tracer.cpp)
target_link_libraries(gstweir PRIVATE weir weir_internals PkgConfig::weir_gstreamer)
target_compile_definitions(gstweir PRIVATE
  GST_USE_UNSTABLE_API PACKAGE="weir" WEIR_VERSION="${PROJECT_VERSION}")
set_target_properties(gstweir PROPERTIES CXX_VISIBILITY_PRESET hidden)
weir_place_plugin(gstreamer gstweir gstreamer-1.0)
