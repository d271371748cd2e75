# Embeds the files of a report's page in the library, under the names that page/assets.hpp declares.

find_file(WEIR_CHART_JS chart.min.js
  PATHS /usr/share/javascript/chart.js NO_CMAKE_FIND_ROOT_PATH DOC "chart.min.js of Chart.js 3")
if(NOT WEIR_CHART_JS)
  message(FATAL_ERROR "Chart.js is missing: install libjs-chart.js, or set WEIR_CHART_JS")
endif()

function(weir_embed_asset target name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} bytes HEX)
  # Characters and not a string, whose length a compiler may limit to 64 KiB.
  string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" bytes "${bytes}")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/assets/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "report/page/assets.hpp"
static const char bytes[] = {@bytes@};
constexpr std::string_view weir::report::page::@name@{bytes, sizeof bytes};
]])
  target_sources(${target} PRIVATE ${source})
endfunction()

function(weir_embed_page_assets target)
  foreach(file page.html page.css charts.js tables.js flame.css flame.js host_map.css host_map.js)
    string(MAKE_C_IDENTIFIER ${file} name)
    weir_embed_asset(${target} ${name} ${PROJECT_SOURCE_DIR}/src/report/page/${file})
  endforeach()
  weir_embed_asset(${target} chart_library_js ${WEIR_CHART_JS})
endfunction()
