#include "host/proc.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include <fmt/format.h>

namespace weir::host {
namespace {

/// The usual limit is 1,024, and a stage may have more threads than that. A file that could not be
/// opened would pass for a process that has ended.
int most_open_files() {
  static const long limit = ::sysconf(_SC_OPEN_MAX);
  constexpr long most_kept_open = 700;
  return static_cast<int>(std::min(most_kept_open, limit * 3 / 4 - 4));
}

/// Reads words in turn. One that is missing, or no number, reads as 0.
class WordReader {
 public:
  explicit WordReader(std::string_view text) : rest_(text) {}

  std::string_view next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \n"));
    rest_.remove_prefix(word.size());
    return word;
  }
  WordReader& skip(int count) {
    while (count-- > 0) next();
    return *this;
  }
  template <class Number = std::uint64_t>
  Number number() {
    const std::string_view word = next();
    const bool is_hex = word.starts_with("0x");
    Number value = 0;
    std::from_chars(word.begin() + (is_hex ? 2 : 0), word.end(), value, is_hex ? 16 : 10);
    return value;
  }
  Seconds time(double unit) { return Seconds{static_cast<double>(number()) * unit}; }

 private:
  std::string_view rest_;
};

std::string descriptor_path(int process, int descriptor) {
  return fmt::format("/proc/{}/fd/{}", process, descriptor);
}

/// The mode of the link is the mode in which its file was opened.
OtherFiles mode_of(int process, int descriptor) {
  struct stat link {};
  if (::lstat(descriptor_path(process, descriptor).c_str(), &link) != 0) return {};
  return {(link.st_mode & S_IRUSR) != 0, (link.st_mode & S_IWUSR) != 0};
}

}  // namespace

std::optional<std::string_view> ProcFile::read() {
  constexpr std::size_t page = 4096;
  constexpr ssize_t nearly_a_page = 4000;
  thread_local std::string buffer(page, '\0');
  if (!file_) file_ = Descriptor{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file_) return std::nullopt;
  std::size_t size = 0;
  ssize_t more = 0;
  // Only a list of children is longer, and it comes in whole entries of up to a page.
  do {
    if (size > 0) buffer.resize(std::max(buffer.size(), size + page));
    more = ::pread(file_.get(), buffer.data() + size, page, static_cast<off_t>(size));
    size += static_cast<std::size_t>(std::max<ssize_t>(more, 0));
  } while (more > nearly_a_page);
  if (file_.get() > most_open_files()) file_ = Descriptor{};
  if (more < 0) return std::nullopt;
  return std::string_view{buffer}.substr(0, size);
}

std::optional<ProcessStatus> parse_stat(std::string_view text) {
  static const double tick = 1 / static_cast<double>(::sysconf(_SC_CLK_TCK));
  constexpr std::uint64_t forked_without_exec = 0x40;
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(") ");
  if (close == std::string_view::npos || open > close || close + 2 == text.size()) {
    return std::nullopt;
  }
  ProcessStatus status{std::string{text.substr(open + 1, close - open - 1)}, text[close + 2]};
  WordReader words{text.substr(close + 3)};
  status.parent = words.number<int>();
  status.only_forked = (words.skip(4).number() & forked_without_exec) != 0;
  words.skip(4);
  for (Seconds* total : {&status.cpu, &status.cpu, &status.children_cpu, &status.children_cpu}) {
    *total += words.time(tick);
  }
  status.threads = words.skip(2).number();
  return status;
}

Traffic parse_io(std::string_view text) {
  WordReader words{text};
  return {words.skip(1).number(), words.skip(1).number()};
}

std::vector<int> parse_children(std::string_view text) {
  std::vector<int> children;
  WordReader words{text};
  while (const int child = words.number<int>()) children.push_back(child);
  return children;
}

Call parse_syscall(std::string_view text) {
  if (text.starts_with("running")) return {};
  WordReader words{text};
  const long number = words.number<long>();
  if (number == SYS_futex) {
    const std::uint64_t address = words.number();
    const int operation = words.number<int>() & FUTEX_CMD_MASK;
    const bool is_contended = operation == FUTEX_LOCK_PI || words.number() == 2;
    return {.kind = Call::Kind::other, .futex = Call::Futex{address, is_contended}};
  }
  const int first_argument = words.number<int>();
  switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
      return {Call::Kind::reading, first_argument};
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
      return {Call::Kind::writing, first_argument};
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_uring_enter:
    case SYS_splice:
    case SYS_vmsplice:
    case SYS_tee:
    case SYS_sendfile:
      // With no descriptors, poll and select are ways to sleep.
      return {first_argument == 0 && number == SYS_pselect6 ? Call::Kind::other
                                                            : Call::Kind::polling};
    default:
      return {.kind = Call::Kind::other,
              .awaits_child = number == SYS_wait4 || number == SYS_waitid};
  }
}

Call parse_wchan(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (has("pipe_read")) return {Call::Kind::reading};
  if (has("pipe_write")) return {Call::Kind::writing};
  const bool is_unclear =
      text.empty() || text == "0" || has("pipe") || has("poll") || has("select");
  return {is_unclear ? Call::Kind::polling : Call::Kind::other};
}

std::optional<int> mutex_holder(const Descriptor& memory, std::uint64_t address) {
  int holder = 0;
  const auto place = static_cast<off_t>(address + offsetof(pthread_mutex_t, __data.__owner));
  if (::pread(memory.get(), &holder, sizeof holder, place) != sizeof holder) return std::nullopt;
  return holder;
}

std::vector<int> numbers_in(const std::string& folder) {
  std::vector<int> numbers;
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> entries{::opendir(folder.c_str())};
  while (const dirent* entry = entries ? ::readdir(entries.get()) : nullptr) {
    if (entry->d_name[0] != '.') numbers.push_back(WordReader{entry->d_name}.number<int>());
  }
  return numbers;
}

std::string file_of(int process, int descriptor) {
  std::array<char, 256> name{};
  const ssize_t size =
      ::readlink(descriptor_path(process, descriptor).c_str(), name.data(), name.size());
  return {name.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

bool is_any_pipe(int process, int descriptor, std::string_view file) {
  if (!file.starts_with('/')) return is_pipe(file);
  // A file on a server that does not answer must not hold the caller up.
  struct statx found {};
  return ::statx(AT_FDCWD, descriptor_path(process, descriptor).c_str(), AT_STATX_DONT_SYNC,
                 STATX_TYPE, &found) == 0 &&
         S_ISFIFO(found.stx_mode);
}

std::vector<PipeEnd> pipe_ends(int process, int limit) {
  std::vector<PipeEnd> all;
  for (int descriptor = 0; descriptor < limit; ++descriptor) {
    const std::string file = descriptor == STDERR_FILENO ? "" : file_of(process, descriptor);
    if (!is_any_pipe(process, descriptor, file)) continue;
    const OtherFiles mode = mode_of(process, descriptor);
    if (mode.read) all.push_back({file, descriptor, false});
    if (mode.written) all.push_back({file, descriptor, true});
  }
  std::vector<PipeEnd> ends;
  std::ranges::copy_if(all, std::back_inserter(ends), [&](const PipeEnd& end) {
    return std::ranges::none_of(all, [&](const PipeEnd& other) {
      return other.file == end.file && other.writes != end.writes;
    });
  });
  return ends;
}

std::vector<std::string> command_words(int process) {
  constexpr std::size_t page = 4096;
  ProcFile file{fmt::format("/proc/{}/cmdline", process)};
  std::vector<std::string> words;
  for (std::string_view rest = file.read().value_or("").substr(0, page); !rest.empty();) {
    words.emplace_back(rest.substr(0, rest.find('\0')));
    rest.remove_prefix(std::min(words.back().size() + 1, rest.size()));
  }
  return words;
}

OtherFiles other_files(int process) {
  OtherFiles files;
  for (const int descriptor : numbers_in(fmt::format("/proc/{}/fd", process))) {
    if (descriptor <= STDERR_FILENO) continue;
    const OtherFiles mode = mode_of(process, descriptor);
    files = {files.read || mode.read, files.written || mode.written};
    if (files.read && files.written) break;
  }
  return files;
}

std::optional<PipeLevel> level_of(int process, int descriptor, std::string_view pipe) {
  if (file_of(process, descriptor) != pipe) return std::nullopt;
  const Descriptor end{::open(descriptor_path(process, descriptor).c_str(),
                              O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
  int fill = 0;
  const int capacity = end ? ::fcntl(end.get(), F_GETPIPE_SZ) : -1;
  if (capacity < 0 || ::ioctl(end.get(), FIONREAD, &fill) != 0) return std::nullopt;
  return PipeLevel{static_cast<double>(fill), static_cast<double>(capacity)};
}

}  // namespace weir::host
