// Writes a file so that a reader sees the old contents or the new, never a part.

#include "report/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <random>

#include <fmt/format.h>

#include <weir/report.hpp>

#include "core/descriptor.hpp"
#include "core/held_signals.hpp"
#include "core/result_stream.hpp"
#include "core/text.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using report::cannot_write;
using report::follow_links;
using report::is_replaceable;

/// As many as the kernel follows.
constexpr int most_links = 40;

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

bool names_a_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(folder_of(path), "/proc/self/fd", ignored);
}

/// A new file beside the one that it is to replace. It is removed unless it has done so, and a
/// request to end waits for that.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : path_(folder_of(target) / fmt::format(".weir-{:08x}", std::random_device{}())),
        file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (file_) ::unlink(path_.c_str());
  }

  /// Negative if it could not be made; errno says why.
  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  HeldSignals held_{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  fs::path path_;
  Descriptor file_;
};

/// Why rename() could not replace a file that may be written; empty if it could.
std::string_view obstacle_to_replacing(const fs::path& target) {
  struct statx file {};
  struct stat folder {};
  if (::statx(AT_FDCWD, target.c_str(), 0, STATX_UID, &file) != 0) return {};
  if ((file.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    return "it is mounted by itself, so it cannot be replaced in one step; mount its folder";
  }
  const uid_t user = ::geteuid();
  const bool is_guarded = ::stat(folder_of(target).c_str(), &folder) == 0 &&
                          (folder.st_mode & S_ISVTX) != 0 && user != 0 && user != folder.st_uid &&
                          user != file.stx_uid;
  return is_guarded ? "it is another user's, in a folder where only they may replace it" : "";
}

}  // namespace

std::string report::cannot_write(const fs::path& path) {
  return fmt::format("cannot write \"{}\"", path.string());
}

fs::path report::follow_links(fs::path path) {
  std::error_code ignored;
  for (int hop = 0; hop < most_links && fs::is_symlink(path, ignored); ++hop) {
    if (names_a_descriptor(path)) break;
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

std::optional<int> report::own_descriptor(const fs::path& path) {
  const fs::path target = follow_links(path);
  return names_a_descriptor(target) ? parse_number<int>(target.filename().native()) : std::nullopt;
}

bool report::is_replaceable(const fs::path& path) {
  std::error_code ignored;
  if (own_descriptor(path)) return false;
  return fs::is_regular_file(path, ignored) || !fs::exists(path, ignored);
}

void report::write_pieces(const fs::path& path, const std::function<void(const Sink&)>& produce) {
  const std::string what = cannot_write(path);
  const auto fill = [&](int file) {
    produce([&](std::string_view piece) { write_all(file, piece, what); });
  };
  if (!is_replaceable(path)) {
    const HeldSignals held;
    // Opened anew, a redirected stream would have two positions, and later text would overwrite.
    const int own = own_descriptor(path).value_or(-1);
    if (own == STDOUT_FILENO) return fill(result_stream());
    if (own == STDERR_FILENO) return fill(own);
    const Descriptor file(checked(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), what));
    return fill(file.get());
  }
  const fs::path target = follow_links(path);
  const Draft draft(target);
  const int file = checked(draft.descriptor(), what);
  if (struct stat old{}; ::stat(target.c_str(), &old) == 0) fchmod(file, old.st_mode);
  fill(file);
  checked(::fsync(file), what);
  checked(::rename(draft.path().c_str(), target.c_str()), what);
}

void write_file(const fs::path& path, std::string_view contents) {
  report::write_pieces(path, [&](const report::Sink& write) { write(contents); });
}

void check_writable(const fs::path& path) {
  std::error_code error;
  const bool exists = fs::exists(path, error);
  const auto refuse = [&](int code) { throw InputError(describe_errno(cannot_write(path), code)); };
  if (error) refuse(error.value());
  if (!path.has_filename() || fs::is_directory(path, error)) refuse(path.empty() ? ENOENT : EISDIR);
  if (exists && ::access(path.c_str(), W_OK) != 0) refuse(errno);
  if (!is_replaceable(path)) return;
  const fs::path target = follow_links(path);
  if (const std::string_view obstacle = obstacle_to_replacing(target); !obstacle.empty()) {
    throw InputError(fmt::format("{}: {}", cannot_write(path), obstacle));
  }
  // Only a trial shows a full disk, or a used-up quota.
  const Draft trial(target);
  if (trial.descriptor() >= 0 && ::write(trial.descriptor(), "\n", 1) == 1) return;
  const int code = errno;
  if (code == ENOSPC || code == EDQUOT || code == EMFILE) {
    throw MeasureError(describe_errno(cannot_write(path), code));
  }
  refuse(code);
}

}  // namespace weir
