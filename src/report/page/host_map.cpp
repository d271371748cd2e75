// A fleet's map as data for host_map.js. Its cells are in Base64, since there may be a million.

#include <sodium/utils.h>

#include <bit>
#include <cmath>

#include "report/json.hpp"
#include "report/one_line.hpp"
#include "report/page/markup.hpp"

namespace weir::report::page {
namespace {

static_assert(std::endian::native == std::endian::little, "the script reads the cells so");

template <class T>
std::string base64_of(const std::vector<T>& items) {
  const std::size_t size = items.size() * sizeof(T);
  std::string text(sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(items.data()),
                    size, sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

template <class T, class Convert>
List list_of(const std::vector<T>& items, Convert convert) {
  List list;
  for (const T& item : items) list.emplace_back(convert(item));
  return list;
}

Fields stored(const HostMap::Layer& layer) {
  return {
      {"title", layer.title},
      {"best", layer.best},
      {"worst", layer.worst},
      {"texts", list_of(layer.levels, [](const HostMap::Level& one) { return one.text; })},
      {"shades", list_of(layer.levels,
                         [](const HostMap::Level& one) { return std::lround(255 * one.badness); })},
      {"cells", base64_of(layer.cells)}};
}

Fields stored(const HostMap& map) {
  const auto all = [](const std::vector<std::size_t>& places) {
    return List(places.begin(), places.end());
  };
  return {{"hosts", list_of(map.hosts, one_line)},
          {"states", base64_of(map.states)},
          {"layers", list_of(map.layers, [](const HostMap::Layer& one) { return stored(one); })},
          {"firstLayer", map.first_layer},
          {"remarks", list_of(map.remarks,
                              [](const HostMap::Remark& one) {
                                return List{one.cell, one_line(one.text)};
                              })},
          {"markedSenders", all(map.marked_senders)},
          {"markedReceivers", all(map.marked_receivers)},
          {"markedCells", all(map.marked_cells)}};
}

}  // namespace

void write_chart(std::string& out, const HostMap& map) {
  out += "<figure class=hosts>";
  write_caption(out, map.title, map.caption);
  out +=
      "<div class=controls><div role=group aria-label=Figure></div>"
      "<input type=search placeholder=\"Find a host\" aria-label=\"Find a host\">"
      "<button type=button aria-label=\"Zoom out\">−</button>"
      "<button type=button aria-label=\"Zoom in\">+</button></div>"
      "<div class=board><div class=frame><div class=columns></div><div class=rows></div>"
      "<div class=cells tabindex=0 role=application aria-label=\"The map. Arrow keys move between "
      "cells, and plus and minus zoom.\"><canvas></canvas><b></b></div></div>"
      "<aside><output aria-live=polite></output><div class=scale><i></i><span></span><span></span>"
      "</div><ul><li><i class=failed></i>Failed<li><i class=invalid></i>Invalid run"
      "<li><i class=named></i>Named by the verdict"
      "<li><i></i>Not measured</ul><p></p></aside></div><data value=\"";
  out += escaped(json::write(stored(map))) + "\"></data></figure>\n";
}

}  // namespace weir::report::page
