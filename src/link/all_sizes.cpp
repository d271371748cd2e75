#include "link/all_sizes.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "core/require.hpp"
#include "link/session/planning.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

std::vector<LinkOptions> at_each_size(const LinkOptions& options) {
  if (!options.all_sizes) return {options};
  require(!options.size && !options.frame_size, "give a size or --all, not both");
  const TransportTraits traits = find_transport(options.transport).traits();
  // Frames are never fragmented.
  const std::uint64_t most = traits.frames ? usual_size(options, {}) : traits.max_size;
  LinkOptions one = options;
  one.all_sizes = false;
  if (!one.count && !one.seconds) one.seconds = Seconds{1};
  std::vector<LinkOptions> all;
  for (std::uint64_t size = 2; size <= std::min<std::uint64_t>(8 << 20, most); size *= 2) {
    one.size = size;
    if (size >= traits.min_size()) all.push_back(one);
  }
  return all;
}

Result measure_each_size(const LinkKind& kind, const LinkOptions& options, const Watch& watch,
                         const std::function<Result(const LinkOptions&)>& measure) {
  const std::vector<LinkOptions> all = at_each_size(options);
  Result result = measure(all.front());
  for (const LinkOptions& one : std::span{all}.subspan(1)) {
    const std::uint64_t size = one.size.value_or(0);
    try {
      if (watch.interrupt != nullptr && *watch.interrupt) throw MeasureError("it was interrupted");
      if (watch.on_step) watch.on_step("next: " + format_size(size));
      std::ranges::move(measure(one).runs, std::back_inserter(result.runs));
    } catch (const std::runtime_error& error) {
      const std::string_view transport = find_transport(one.transport).name();
      Run& run = result.runs.emplace_back(
          Run{.kind = std::string{kind.name},
              .name = fmt::format("{}/size:{}", transport, size),
              .status = Status::failed,
              .notes = {fmt::format("The sizes end here: {}.", error.what())}});
      kind.transport.set(run, std::string{transport});
      kind.size.set(run, size);
      break;
    }
  }
  return result;
}

}  // namespace weir::link
