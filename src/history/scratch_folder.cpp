#include "history/scratch_folder.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>

#include "host/process.hpp"

namespace weir::history {
namespace {

/// Some builds make their folders read-only.
constexpr std::string_view removal = R"(chmod -R u+rwX "$1"; rm -rf "$1")";

}  // namespace

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  if (error) throw MeasureError("cannot use TMPDIR for the builds: " + error.message());
  std::string name = std::filesystem::canonical(parent) / "weir-XXXXXX";
  const std::string what = "cannot make a folder for the builds in " + parent.string();
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), what);
  const Descriptor awaited(ends[0]);
  held_ = Descriptor(ends[1]);
  if (mkdtemp(name.data()) == nullptr) throw MeasureError(describe_errno(what));
  path_ = name;

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, awaited.get(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&streams, STDERR_FILENO + 1);
  posix_spawnattr_t apart;
  posix_spawnattr_init(&apart);
  posix_spawnattr_setflags(&apart, POSIX_SPAWN_SETSID);
  // Without a line, Weir was killed, and a build needs a moment to end.
  std::vector<std::string> words{"sh", "-c", "read -r _ || sleep 1; " + std::string{removal}, "sh",
                                 name};
  const int failure =
      posix_spawn(&remover_, "/bin/sh", &streams, &apart, host::pointers_to(words).data(), environ);
  posix_spawnattr_destroy(&apart);
  posix_spawn_file_actions_destroy(&streams);
  if (failure == 0) return;
  std::filesystem::remove(path_, error);
  throw MeasureError(describe_errno(what, failure));
}

ScratchFolder::~ScratchFolder() {
  if (waitpid(remover_, nullptr, WNOHANG) != 0 || write(held_.get(), "\n", 1) != 1) return;
  while (waitpid(remover_, nullptr, 0) < 0 && errno == EINTR) continue;
}

std::filesystem::path ScratchFolder::fresh(const std::filesystem::path& name) const {
  std::filesystem::path folder = path_ / name;
  if (exists(folder)) {
    host::run_process({.arguments = {"/bin/sh", "-c", std::string{removal}, "sh", folder},
                       .timeout = Seconds::max()});
  }
  if (!create_directory(folder)) throw MeasureError("cannot empty " + folder.string());
  return folder;
}

}  // namespace weir::history
