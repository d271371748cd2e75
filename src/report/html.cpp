// The report as one page.

#include <weir/report.hpp>

namespace weir {

std::string to_markdown(std::span<const NamedResult> inputs) {
  std::string text;
  for (const NamedResult& input : inputs)
    text += "````text\n" + to_console(input.result) + "````\n";
  return text;
}

std::string to_html(std::span<const NamedResult> inputs) {
  std::string page = "<!doctype html><meta charset=utf-8><title>Performance report</title><pre>";
  for (const NamedResult& input : inputs) {
    for (const char byte : to_console(input.result)) {
      page += byte == '<' ? "&lt;" : byte == '&' ? "&amp;" : std::string(1, byte);
    }
  }
  return page + "</pre>\n";
}

}  // namespace weir
