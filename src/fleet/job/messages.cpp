#include "fleet/job/messages.hpp"

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "link/wire_value.hpp"
#include "report/json.hpp"

namespace weir::fleet {

RankError RankError::of(const std::exception& error) {
  return {error.what(), dynamic_cast<const InputError*>(&error) != nullptr};
}

void RankError::raise() const {
  if (bad_input) throw InputError(text);
  throw MeasureError(text);
}

std::string encode(const RankMessage& message) {
  List parts{version(), message.index()};
  parts.push_back(std::visit([](const auto& one) { return link::pack(one); }, message));
  return json::write(std::move(parts));
}

RankMessage decode(std::string_view bytes) {
  const Value whole = json::read(bytes);
  const List& parts = whole.list();
  if (parts.size() != 3) throw MeasureError("a rank sent a message of an unknown form");
  if (parts[0].text() != version()) {
    throw MeasureError(fmt::format("the ranks run Weir {} and {}; install the same on every host",
                                   version(), parts[0].text()));
  }
  return link::unpack_message<RankMessage>(static_cast<std::size_t>(parts[1].integer()), parts[2]);
}

}  // namespace weir::fleet
