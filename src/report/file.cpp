// Writes a file so that a reader sees the old contents or the new, never a part.

#include "report/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <random>

#include <fmt/core.h>

#include <weir/report.hpp>

#include "core/descriptor.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using report::cannot_write;
using report::is_replaceable;

/// The file that a symbolic link stands for, so that the link survives.
fs::path follow_links(fs::path path) {
  std::error_code ignored;
  for (int hop = 0; hop < 40 && fs::is_symlink(path, ignored); ++hop) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

}  // namespace

std::string report::cannot_write(const fs::path& path) {
  return fmt::format("cannot write \"{}\"", path.string());
}

bool report::is_replaceable(const fs::path& path) {
  std::error_code ignored;
  const std::string& name = path.native();
  if (name.starts_with("/dev/std") || name.starts_with("/dev/fd/")) return false;
  return fs::is_regular_file(path, ignored) || !fs::exists(path, ignored);
}

void report::write_pieces(const fs::path& path, const std::function<void(const Sink&)>& produce) {
  const std::string what = cannot_write(path);
  const auto fill = [&](const Descriptor& file) {
    produce([&](std::string_view piece) { write_all(file.get(), piece, what); });
  };
  if (!is_replaceable(path)) {
    const Descriptor file(checked(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), what));
    return fill(file);
  }
  const fs::path target = follow_links(path);
  const fs::path draft = folder_of(target) / fmt::format(".weir-{:08x}", std::random_device{}());
  const Descriptor file(
      checked(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), what));
  try {
    if (struct stat old{}; ::stat(target.c_str(), &old) == 0) fchmod(file.get(), old.st_mode);
    fill(file);
    checked(::fsync(file.get()), what);
    checked(::rename(draft.c_str(), target.c_str()), what);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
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
  const fs::path folder = folder_of(follow_links(path)) / ".";
  if (is_replaceable(path) && ::access(folder.c_str(), W_OK | X_OK) != 0) refuse(errno);
}

}  // namespace weir
