/// A result folder. Each file is written in one step, so that whatever ends a sweep, the folder
/// holds whole cells only.
#pragma once

#include <filesystem>
#include <optional>

#include <weir/run.hpp>

#include "core/descriptor.hpp"
#include "sweep/program_files.hpp"
#include "sweep/schedule.hpp"
#include "sweep/source.hpp"

namespace weir::sweep {

inline constexpr const char* default_parent = "weir-results";
inline constexpr const char* plan_copy = "plan.toml";
inline constexpr const char* site_copy = "site.toml";

/// What a sweep must know to go on as it began.
struct SweepRecord {
  std::string plan_name;
  std::string fingerprint;
  /// Weir's version, the kernel and the processor.
  std::string system;
  std::uint64_t seed = 0;
  bool anonymous = false;
  bool has_site = false;
  /// Repeats of cells, so that a report can tell how much is missing.
  std::size_t planned_runs = 0;
  /// Of the plan's programs. Older folders have none.
  Digests programs;
  /// Where the plan and the site file were, by the names of their copies.
  Fields originals;
};

/// Where a sweep's folder has its runs.
struct StoredSweep {
  /// All of them; or, until the sweep has ended, only the environment.
  std::filesystem::path document;
  /// Until then: what is known of how far it has to go, and the folder of the other documents.
  std::optional<Fields> progress;
  std::filesystem::path cells;
};

/// Nothing for any other folder.
std::optional<StoredSweep> find_stored_sweep(const std::filesystem::path& folder);

/// No other sweep can open it while this lives. The lock goes with the process.
class SweepFolder {
 public:
  /// Throws InputError unless create() may use `path`: it must be new, or an empty folder.
  static void check_free(const std::filesystem::path& path);
  /// An empty `path` asks for a new one, named after the time. It adds `originals` to the record.
  static SweepFolder create(std::filesystem::path path, const PlanFiles& sources,
                            const SweepPlan& plan, SweepRecord& record, const Fields& environment);
  /// An empty `path` stands for the latest of those. Throws InputError.
  static SweepFolder open(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] SweepRecord record() const;
  void store(const SweepRecord& record) const;
  [[nodiscard]] Fields environment() const;
  /// `file` is plan_copy or site_copy. Throws InputError if the copy was left out, and the original
  /// cannot be found.
  [[nodiscard]] PlanFile copy_of(std::string_view file) const;
  /// The file that the copy was made from, as it is now; nothing if it is gone.
  [[nodiscard]] std::optional<PlanFile> original_of(std::string_view file) const;

  [[nodiscard]] bool has(const CellRepeat& job) const;
  [[nodiscard]] Result load(const CellRepeat& job) const;
  void store(const CellRepeat& job, const Result& result) const;

  /// Removes the drafts that a killed sweep left, and the reports, which new cells would outdate.
  void tidy(bool cells_will_change) const;
  /// Writes the result document and the reports, and returns the page's path.
  [[nodiscard]] std::filesystem::path publish(const std::string& label, Result& result) const;

 private:
  explicit SweepFolder(std::filesystem::path path);

  [[nodiscard]] std::filesystem::path file_of(const CellRepeat& job) const;

  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace weir::sweep
