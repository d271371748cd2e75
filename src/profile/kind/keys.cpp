#include "profile/kind/keys.hpp"

#include <array>

namespace weir::profile {
namespace {

struct ActivityName {
  std::string_view stored;
  std::string_view awaited;
};

/// In the order of Activity.
constexpr auto activity_names = std::to_array<ActivityName>({
    {"core", "a core"},
    {"cpu", "the CPU"},
    {"timer", "a timer"},
    {"timeout", "a timeout"},
    {"disk", "the disk"},
    {"network", "the network"},
    {"input", "input"},
    {"output", "the reader of its output"},
    {"handover", "a wake-up to take effect"},
    {"unexplained", "something unseen"},
    {"thread", "another thread"},
    {"lock", "a lock"},
    {"spin", "another thread, spinning"},
});
static_assert(activity_names.size() == static_cast<std::size_t>(Activity::spin) + 1);

}  // namespace

std::vector<Key::Word> activity_words() {
  std::vector<Key::Word> words;
  for (const ActivityName& name : activity_names) words.emplace_back(words.size(), name.stored);
  return words;
}

std::string_view awaited_in(Activity activity) {
  return activity_names.at(static_cast<std::size_t>(activity)).awaited;
}

ProfileKind::ProfileKind() : Kind("profile") {}

const ProfileKind& profile_kind() {
  static const ProfileKind keys;
  return keys;
}

}  // namespace weir::profile
