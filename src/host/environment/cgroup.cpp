// The tightest limits on this process: a cgroup is held to those of all its ancestors too.

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "host/cpu_quota.hpp"
#include "host/environment/capture.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {
namespace {

/// This process's cgroup for one controller, and those above it as far as they are mounted.
struct Lineage {
  int version = 2;
  std::vector<Folder> folders;
};

/// In mountinfo a space, tab, line end or backslash is written in octal: "\134".
std::string unescaped(std::string_view field) {
  std::string text;
  for (std::size_t at = 0; at < field.size(); ++at) {
    auto letter = static_cast<unsigned char>(field[at]);
    if (letter == '\\' && at + 3 < field.size()) {
      std::from_chars(&field[at + 1], &field[at + 1] + 3, letter, 8);
      at += 3;
    }
    text += static_cast<char>(letter);
  }
  return text;
}

/// Lines are "ID:CONTROLLERS:PATH". Version 2 names none, and has those that version 1 has not.
std::pair<int, std::string> membership(std::string_view lines, std::string_view controller) {
  std::string unified;
  for (std::string_view line : split(lines, "\n")) {
    line.remove_prefix(line.find(':') + 1);
    const std::size_t colon = line.find(':');
    const std::string path{line.substr(colon + 1)};
    if (has_word(line.substr(0, colon), controller, ",")) return {1, path};
    if (colon == 0) unified = path;
  }
  return {2, unified};
}

Lineage lineage(const Folder& root, std::string_view memberships, std::string_view mounts,
                std::string_view controller) {
  const auto [version, path] = membership(memberships, controller);
  // "/.." is a cgroup outside this cgroup namespace.
  if (!path.starts_with('/') || has_word(path, "..", "/")) return {};
  const std::vector<std::string_view> steps = split(path, "/");
  Lineage found{version};
  for (const std::string_view line : split(mounts, "\n")) {
    // ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS... - TYPE SOURCE SUPER_OPTIONS
    if (line.find(version == 1 ? " - cgroup " : " - cgroup2 ") == std::string_view::npos) continue;
    const std::vector<std::string_view> fields = split(line);
    if (fields.size() < 9 || (version == 1 && !has_word(fields.back(), controller, ","))) continue;
    const std::string top = unescaped(fields[3]);
    const std::vector<std::string_view> hidden = split(top, "/");
    const auto [unmatched, below] = std::ranges::mismatch(hidden, steps);
    if (unmatched != hidden.end()) continue;
    std::vector<Folder> folders{root / unescaped(fields[4])};
    for (auto step = below; step != steps.end(); ++step) folders.push_back(folders.back() / *step);
    if (folders.back().has("") && folders.size() > found.folders.size()) found.folders = folders;
  }
  return found;
}

Value unseen(std::string_view controller) {
  return absent("this process's " + std::string{controller} + " cgroup is not mounted");
}

std::optional<double> cores_allowed(const Folder& folder, int version) {
  std::optional<std::int64_t> quota;
  std::optional<std::int64_t> period;
  if (version == 1) {
    quota = folder.read_integer("cpu.cfs_quota_us");
    period = folder.read_integer("cpu.cfs_period_us");
  } else {
    const std::string both = folder.read("cpu.max").value_or("");
    quota = leading_integer(both);
    period = leading_integer(both.substr(both.find(' ') + 1));
  }
  if (quota.value_or(0) <= 0 || period.value_or(0) <= 0) return std::nullopt;
  return static_cast<double>(quota.value_or(0)) / static_cast<double>(period.value_or(1));
}

void add_cpu_limit(Fields& cgroup, const Lineage& lineage) {
  cgroup["cpu_limit_cores"] = lineage.folders.empty() ? unseen("cpu") : "none";
  std::optional<double> least;
  for (const Folder& folder : lineage.folders) {
    const std::optional<double> cores = cores_allowed(folder, lineage.version);
    if (!cores || (least && *least <= *cores)) continue;
    least = cores;
    cgroup["cpu_limit_cores"] = *cores;
    cgroup["cpu_limit_folder"] = folder.path();
  }
}

Value least_of(const Lineage& lineage, std::string_view controller,
               std::initializer_list<std::string_view> files) {
  if (lineage.folders.empty()) return unseen(controller);
  // Version 1 writes "no limit" as the largest multiple of the page size.
  constexpr std::int64_t no_limit = std::int64_t{1} << 62;
  std::int64_t least = no_limit;
  for (const Folder& folder : lineage.folders) {
    for (const std::string_view file : files) {
      least = std::min(least, folder.read_integer(file).value_or(no_limit));
    }
  }
  return least < no_limit ? Value{least} : Value{"none"};
}

std::optional<std::string> memberships_in(const Folder& root) {
  return root.read("proc/self/cgroup", 64 << 10);
}

std::string mounts_in(const Folder& root) {
  return root.read("proc/self/mountinfo", 16 << 20).value_or("");
}

}  // namespace

CpuQuota::CpuQuota(const Folder& root) {
  const Lineage found = lineage(root, memberships_in(root).value_or(""), mounts_in(root), "cpu");
  for (const Folder& folder : found.folders) {
    const std::optional<double> cores = cores_allowed(folder, found.version);
    if (!cores) continue;
    cores_ = std::min(*cores, cores_.value_or(*cores));
    limited_.push_back(folder);
  }
}

Seconds CpuQuota::paused() const {
  Seconds total{};
  for (const Folder& folder : limited_) {
    const std::string counts = folder.read("cpu.stat").value_or("");
    const std::vector<std::string_view> words = split(counts, " \n");
    for (std::size_t at = 0; at + 1 < words.size(); at += 2) {
      const std::int64_t count = leading_integer(words[at + 1]).value_or(0);
      if (words[at] == "throttled_time") total += std::chrono::nanoseconds{count};
      if (words[at] == "throttled_usec") total += std::chrono::microseconds{count};
    }
  }
  return total;
}

std::string describe_quota(double cores) {
  return fmt::format("CPU quota of {:.3g} core{}", cores, cores == 1 ? "" : "s");
}

void add_cgroup(Fields& environment, const Folder& root) {
  const std::optional<std::string> memberships = memberships_in(root);
  if (!memberships) {
    environment["cgroup"] = root.lacks("proc/self/cgroup");
    return;
  }
  const std::string mounts = mounts_in(root);
  const auto of = [&](std::string_view name) { return lineage(root, *memberships, mounts, name); };
  Fields cgroup{{"version", membership(*memberships, "cpu").first}};
  add_cpu_limit(cgroup, of("cpu"));
  cgroup["memory_limit_bytes"] =
      least_of(of("memory"), "memory", {"memory.max", "memory.high", "memory.limit_in_bytes"});
  cgroup["task_limit"] = least_of(of("pids"), "pids", {"pids.max"});
  environment["cgroup"] = std::move(cgroup);
}

}  // namespace weir::host
