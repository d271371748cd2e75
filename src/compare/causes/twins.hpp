/// Tells which of a side's functions the other side has too, apart from addresses.
#pragma once

#include <set>
#include <unordered_map>

#include "compare/causes/profile.hpp"
#include "compare/kind/keys.hpp"
#include "compare/layout/code_map.hpp"

namespace weir::compare::causes {

class TwinFinder {
 public:
  /// That side has loaded this program or library.
  void add_file(std::size_t side, const std::string& path) { files_.at(side).insert(path); }

  /// Whether the other side lacks this function's instructions; nothing if that cannot be told.
  [[nodiscard]] std::optional<bool> has_changed(std::size_t side, const FunctionPlace& place);
  /// Where the other side has them, if it has them just once.
  [[nodiscard]] std::optional<FunctionPlace> twin_of(std::size_t side, const FunctionPlace& place);

  /// Stripped code goes by where it lies, so the old side's gets its twin's name. All that has
  /// changed gets one name, since nothing tells which piece took the place of which.
  [[nodiscard]] std::string shared_name(std::size_t side,
                                        const watch::CallTree::Function& function);

 private:
  struct KnownFile {
    explicit KnownFile(const std::string& path);

    layout::CodeMap map;
    std::unordered_multimap<std::string_view, std::uint64_t> starts_by_code;
  };

  /// Null if it cannot be read.
  const KnownFile* file_at(const std::string& path);
  std::optional<std::vector<FunctionPlace>> twins_of(std::size_t side, const FunctionPlace& place);

  Both<std::set<std::string>> files_;
  std::map<std::string, std::optional<KnownFile>> known_;
};

}  // namespace weir::compare::causes
