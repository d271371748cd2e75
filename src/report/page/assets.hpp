/// The files that go into every page. The build embeds them; see cmake/page_assets.cmake.
#pragma once

#include <string_view>

namespace weir::report::page {

extern const std::string_view page_html;
extern const std::string_view page_css;
extern const std::string_view charts_js;
extern const std::string_view tables_js;
extern const std::string_view flame_css;
extern const std::string_view flame_js;
extern const std::string_view host_map_css;
extern const std::string_view host_map_js;
extern const std::string_view chart_library_js;

}  // namespace weir::report::page
