#include "link/kind/slice.hpp"

#include <cmath>

#include <fmt/format.h>

#include "link/kind/keys.hpp"
#include "link/plan.hpp"
#include "report/json.hpp"
#include "report/model/quantity.hpp"
#include "report/model/settings.hpp"

namespace weir::link {

Fields stored_slice(const Progress& slice) {
  const SliceKeys& keys = link_keys().slice;
  Fields stored;
  // Further digits would be noise, and would double the size of a result.
  const auto set = [&](const Field<double>& key, std::optional<double> value, double steps) {
    if (value && std::isfinite(*value)) key.set(stored, std::round(*value * steps) / steps);
  };
  const auto set_time = [&](const Field<double>& key, std::optional<Seconds> time) {
    if (time) set(key, Nanoseconds{*time}.count(), 1);
  };
  set(keys.start, slice.start.count(), 1e6);
  set(keys.seconds, slice.length.count(), 1e6);
  set(keys.received, slice.received_bits.per_second, 1);
  set(keys.received_packets, slice.received_messages.per_second, 1e3);
  set(keys.lost_percent, slice.lost_percent, 1e6);
  set_time(keys.round_trip, slice.tcp ? slice.tcp->round_trip : slice.mean_round_trip);
  set_time(keys.longest_round_trip, slice.longest_round_trip);
  set_time(keys.one_way_delay, slice.one_way_delay);
  set_time(keys.return_delay, slice.return_delay);
  if (!slice.tcp) return stored;
  keys.window.set(stored, slice.tcp->window_bytes);
  keys.sent_segments.set(stored, slice.tcp->sent_segments);
  keys.retransmits.set(stored, slice.tcp->retransmits);
  set(keys.window_limited_percent, slice.tcp->window_limited_percent, 10);
  set(keys.buffer_limited_percent, slice.tcp->buffer_limited_percent, 10);
  return stored;
}

std::string describe_slice(const Progress& slice) {
  const auto said = [](std::string_view name, std::optional<Seconds> time) {
    return time ? fmt::format("{} {}", name, to_string(*time)) : "";
  };
  const std::string lost = slice.lost_percent ? "lost " + format_percent(*slice.lost_percent) : "";
  if (slice.traffic == Flow{.role = Role::ping_pong}.label()) {
    return join_known({to_string(slice.received_messages), said("mean", slice.mean_round_trip),
                       said("max", slice.longest_round_trip), lost});
  }
  if (!slice.tcp) {
    return join_known(
        {fmt::format("{} ({})", to_string(slice.received_bits), to_string(slice.received_messages)),
         lost, said("queueing", slice.one_way_delay)});
  }
  return fmt::format("{}, round trip {}, window {} KiB, {}", to_string(slice.received_bits),
                     to_string(slice.tcp->round_trip), format_count(slice.tcp->window_bytes >> 10),
                     report::counted(slice.tcp->retransmits, "retransmit"));
}

std::string slice_as_json(const Progress& slice) {
  Fields line{{"traffic", slice.traffic}};
  for (const auto& [key, value] : stored_slice(slice)) line[key] = value;
  return json::write(std::move(line));
}

}  // namespace weir::link
