#include "saving/earlier.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "host/streams.hpp"
#include "report/file.hpp"

namespace weir::saving {
namespace {

namespace fs = std::filesystem;

bool has_contents(const fs::path& file) {
  std::error_code ignored;
  return report::is_replaceable(file) && fs::exists(file, ignored) && !fs::is_empty(file, ignored);
}

fs::path previous_of(const fs::path& file, int number = 1) {
  return file.native() + ".previous" + (number > 1 ? '.' + std::to_string(number) : "");
}

}  // namespace

EarlierFile::EarlierFile(fs::path file)
    : file_(std::move(file)), has_contents_(has_contents(file_)) {}

std::optional<Success> EarlierFile::success() const {
  if (!success_) success_.emplace(success_in(file_));
  return *success_;
}

fs::path EarlierFile::keep_from(Success next) const {
  if (next == Success::whole || !has_contents_) return {};
  // What --force gave up is worth more than a failure, and no more than an invalid result.
  const Success earlier = success().value_or(Success::doubtful);
  // One interrupted run may have got further than the next.
  const bool may_be_better =
      earlier == Success::partial && next == Success::partial && !has_contents(previous_of(file_));
  if (earlier >= next && !may_be_better) return {};
  std::error_code error;
  const auto must_stay = [&](const fs::path& name) {
    if (!fs::exists(fs::symlink_status(name, error))) return false;
    if (!fs::is_regular_file(name, error)) return true;
    const std::optional<Success> held = success_in(name);
    return held ? *held < earlier : has_contents(name);
  };
  fs::path kept = previous_of(file_);
  for (int number = 2; must_stay(kept); ++number) kept = previous_of(file_, number);
  fs::remove(kept, error);
  // A second name needs no room on the disk, but not every file system has them.
  if (::linkat(AT_FDCWD, file_.c_str(), AT_FDCWD, kept.c_str(), AT_SYMLINK_FOLLOW) != 0 &&
      !fs::copy_file(file_, kept, error)) {
    throw MeasureError(describe_errno(report::cannot_write(kept), error.value()));
  }
  return kept;
}

void point_to_earlier(const fs::path& file, fs::path kept) {
  if (kept.empty()) {
    kept = previous_of(file);
    if (!report::is_replaceable(file) || !has_contents(kept) || !success_in(kept)) return;
  }
  host::complain(fmt::format("the earlier result is kept as \"{}\"", kept.string()));
}

}  // namespace weir::saving
