// What a driver tells of its interface. Every request here only reads, and needs no privilege.

#include <linux/ethtool.h>

#include <climits>
#include <cstring>

#include "core/descriptor.hpp"
#include "host/environment/capture.hpp"

namespace weir::host {
namespace {

class NicDriver {
 public:
  NicDriver(const std::string& interface, const Ethtool& ethtool)
      : interface_(interface), ethtool_(ethtool) {}

  bool answers(void* request) {
    error_ = ethtool_(interface_, request);
    return error_ == 0;
  }
  /// Why the last request gave nothing.
  [[nodiscard]] Value silence() const {
    return absent(error_ == 0 || error_ == EOPNOTSUPP ? "the driver does not tell"
                                                      : describe_errno("ethtool", error_));
  }

 private:
  const std::string& interface_;
  const Ethtool& ethtool_;
  int error_ = 0;
};

/// A request whose answer runs on past its end, with room for that.
template <class Header>
class OpenEnded {
 public:
  OpenEnded(std::uint32_t command, std::size_t more_bytes)
      : words_((sizeof(Header) + more_bytes) / sizeof(std::uint64_t) + 1) {
    get()->cmd = command;
  }
  Header* get() { return reinterpret_cast<Header*>(words_.data()); }
  Header* operator->() { return get(); }

 private:
  std::vector<std::uint64_t> words_;
};

/// Text in a field of fixed size, which need not end in a NUL.
std::string text_in(const void* field, std::size_t size) {
  const auto* letters = static_cast<const char*>(field);
  return {letters, strnlen(letters, size)};
}

std::string add_driver(Fields& interface, NicDriver& driver) {
  ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO};
  driver.answers(&info);
  const auto told = [&](const auto& field) -> Value {
    const std::string text = text_in(field, sizeof field);
    return text.empty() || text == "N/A" ? driver.silence() : text;
  };
  interface["driver"] = told(info.driver);
  interface["driver_version"] = told(info.version);
  interface["firmware"] = told(info.fw_version);
  return text_in(info.bus_info, sizeof info.bus_info);
}

void add_speed(Fields& interface, NicDriver& driver) {
  // The first answer only gives the size of three bit maps, as a negative number of words.
  OpenEnded<ethtool_link_settings> link(ETHTOOL_GLINKSETTINGS, 3 * sizeof(__u32) * SCHAR_MAX);
  bool told = driver.answers(link.get()) && link->link_mode_masks_nwords < 0;
  link->link_mode_masks_nwords = static_cast<__s8>(-link->link_mode_masks_nwords);
  told = told && driver.answers(link.get()) && link->speed > 0 && link->speed <= INT_MAX;
  interface["speed_bits_per_second"] =
      told ? std::int64_t{link->speed} * 1'000'000 : driver.silence();
  interface["duplex"] = !told || link->duplex == DUPLEX_UNKNOWN ? driver.silence()
                        : link->duplex == DUPLEX_FULL           ? "full"
                                                                : "half";
}

Value describe_rings(NicDriver& driver) {
  ethtool_ringparam rings{.cmd = ETHTOOL_GRINGPARAM};
  if (!driver.answers(&rings)) return driver.silence();
  const auto size = [&](__u32 slots) { return slots > 0 ? slots : driver.silence(); };
  return Fields{{"rx", size(rings.rx_pending)},
                {"max_rx", size(rings.rx_max_pending)},
                {"tx", size(rings.tx_pending)},
                {"max_tx", size(rings.tx_max_pending)}};
}

Value describe_channels(NicDriver& driver) {
  ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
  if (!driver.answers(&channels)) return driver.silence();
  Fields fields;
  const auto add_kind = [&](const std::string& kind, __u32 count, __u32 most) {
    if (most == 0) return;
    fields[kind] = count;
    fields["max_" + kind] = most;
  };
  add_kind("combined", channels.combined_count, channels.max_combined);
  add_kind("rx", channels.rx_count, channels.max_rx);
  add_kind("tx", channels.tx_count, channels.max_tx);
  return fields;
}

Value describe_coalescing(NicDriver& driver) {
  ethtool_coalesce settings{.cmd = ETHTOOL_GCOALESCE};
  if (!driver.answers(&settings)) return driver.silence();
  return Fields{{"adaptive_rx", settings.use_adaptive_rx_coalesce != 0},
                {"rx_us", settings.rx_coalesce_usecs},
                {"rx_frames", settings.rx_max_coalesced_frames},
                {"adaptive_tx", settings.use_adaptive_tx_coalesce != 0},
                {"tx_us", settings.tx_coalesce_usecs},
                {"tx_frames", settings.tx_max_coalesced_frames}};
}

Value describe_pause(NicDriver& driver) {
  ethtool_pauseparam pause{.cmd = ETHTOOL_GPAUSEPARAM};
  if (!driver.answers(&pause)) return driver.silence();
  return Fields{{"rx", pause.rx_pause != 0}, {"tx", pause.tx_pause != 0}};
}

std::optional<__u32> size_of_set(NicDriver& driver, ethtool_stringset set) {
  OpenEnded<ethtool_sset_info> sets(ETHTOOL_GSSET_INFO, sizeof(__u32));
  sets->sset_mask = 1U << set;
  if (!driver.answers(sets.get()) || sets->sset_mask == 0) return std::nullopt;
  return sets->data[0];
}

/// Those that are on, and those that could be. Their numbers differ between kernels.
Value describe_offloads(NicDriver& driver) {
  const std::optional<__u32> features = size_of_set(driver, ETH_SS_FEATURES);
  if (!features) return driver.silence();
  const __u32 count = *features;

  OpenEnded<ethtool_gstrings> names(ETHTOOL_GSTRINGS, std::size_t{count} * ETH_GSTRING_LEN);
  names->string_set = ETH_SS_FEATURES;
  names->len = count;
  const __u32 blocks = (count + 31) / 32;
  OpenEnded<ethtool_gfeatures> states(ETHTOOL_GFEATURES,
                                      blocks * sizeof(ethtool_get_features_block));
  states->size = blocks;
  if (!driver.answers(names.get()) || !driver.answers(states.get())) return driver.silence();

  Fields offloads;
  for (std::size_t index = 0; index < count; ++index) {
    const ethtool_get_features_block& block = states->features[index / 32];
    const __u32 bit = 1U << index % 32;
    const std::string name = text_in(&names->data[index * ETH_GSTRING_LEN], ETH_GSTRING_LEN);
    if (!name.empty() && ((block.available | block.active) & bit) != 0) {
      offloads[name] = (block.active & bit) != 0;
    }
  }
  return offloads;
}

}  // namespace

void refresh_counters(const std::string& interface) {
  const Ethtool ethtool = live_ethtool();
  NicDriver driver(interface, ethtool);
  const std::optional<__u32> count = size_of_set(driver, ETH_SS_STATS);
  if (!count) return;
  // The kernel writes as many as there are by then, and each new queue brings more.
  constexpr std::size_t spare = 1 << 15;
  OpenEnded<ethtool_stats> counters(ETHTOOL_GSTATS, (*count + spare) * sizeof(__u64));
  driver.answers(counters.get());
}

std::string add_ethtool(Fields& interface, const std::string& name, const Ethtool& ethtool) {
  NicDriver driver(name, ethtool);
  std::string bus_address = add_driver(interface, driver);
  add_speed(interface, driver);
  interface["rings"] = describe_rings(driver);
  interface["channels"] = describe_channels(driver);
  interface["coalescing"] = describe_coalescing(driver);
  interface["pause_frames"] = describe_pause(driver);
  interface["offloads"] = describe_offloads(driver);
  return bus_address;
}

}  // namespace weir::host
