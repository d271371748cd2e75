# The tracer is a plug-in of GStreamer's that links the library, and never the other way round.
weir_find_plugin_libraries(gstreamer gstreamer-base-1.0>=1.18)
if(NOT builds_plugin)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gstweir MODULE ${sources})
weir_compile_by_folder(gstweir)
target_link_libraries(gstweir PRIVATE weir weir_internals PkgConfig::weir_gstreamer)
target_compile_definitions(gstweir PRIVATE
  GST_USE_UNSTABLE_API PACKAGE="weir" WEIR_VERSION="${PROJECT_VERSION}")
set_target_properties(gstweir PROPERTIES CXX_VISIBILITY_PRESET hidden)
weir_place_plugin(gstreamer gstweir gstreamer-1.0)
