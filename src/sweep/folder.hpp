/// A result folder. Each file is written in one step, so that whatever ends a sweep, the folder
/// holds whole cells only.
#pragma once

#include <filesystem>
#include <optional>

#include <weir/run.hpp>

#include "core/descriptor.hpp"
#include "sweep/schedule.hpp"
#include "sweep/source.hpp"

namespace weir::sweep {

inline constexpr const char* default_parent = "weir-results";

/// What a sweep must know to go on as it began.
struct Journal {
  std::string plan_name;
  std::string fingerprint;
  /// Weir's version, the kernel and the processor.
  std::string system;
  std::uint64_t seed = 0;
  bool anonymous = false;
  bool has_site = false;
  /// Repeats of cells, so that a report can tell how much is missing.
  std::size_t planned_runs = 0;
};

/// No other sweep can open it while this lives. The lock goes with the process.
class Folder {
 public:
  /// Throws InputError unless create() may use `path`: it must be new, or an empty folder.
  static void check_free(const std::filesystem::path& path);
  /// An empty `path` asks for a new one, named after the time.
  static Folder create(std::filesystem::path path, const Sources& sources, const Journal& journal,
                       const Fields& environment);
  /// An empty `path` stands for the latest of those. Throws InputError.
  static Folder open(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] Journal journal() const;
  [[nodiscard]] Fields environment() const;
  /// These throw InputError if the copy was left out of an anonymous folder.
  [[nodiscard]] Source plan() const;
  [[nodiscard]] Source site() const;
  /// The files that the copies were made from, as they are now; nothing for one that is gone.
  [[nodiscard]] std::optional<Source> original_plan() const;
  [[nodiscard]] std::optional<Source> original_site() const;

  [[nodiscard]] bool has(const Job& job) const;
  [[nodiscard]] Result load(const Job& job) const;
  void store(const Job& job, const Result& result) const;

  /// Removes the drafts that a killed sweep left, and the reports, which new cells would outdate.
  void tidy(bool cells_will_change) const;
  /// Writes the result document and the reports, and returns the page's path.
  [[nodiscard]] std::filesystem::path publish(const std::string& label, Result& result) const;

 private:
  explicit Folder(std::filesystem::path path);

  [[nodiscard]] std::filesystem::path file_of(const Job& job) const;
  [[nodiscard]] Source copy_of(const std::string& file, std::string_view way_out) const;
  [[nodiscard]] std::optional<Source> original_of(std::string_view file) const;

  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace weir::sweep
