#include "compare/layout/tracer.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "host/blocked_signals.hpp"
#include "host/call_filter.hpp"
#include "host/kernel_file.hpp"
#include "host/variable.hpp"

namespace weir::compare::layout {
namespace {

#if defined(__x86_64__)

constexpr std::uint8_t breakpoint = 0xcc;
/// Each costs about 30 µs. More would take a large part of a watch, which then sees too little.
constexpr std::size_t most_opens = 2000;

bool stop_at_files() {
  host::CallFilter filter;
  filter.answer({SYS_open, SYS_openat, SYS_openat2}, SECCOMP_RET_TRACE);
  filter.answer_by_flags(SYS_mmap, 2, 0, PROT_EXEC, SECCOMP_RET_TRACE);
  return filter.install();
}

struct CodeMapping {
  ImageAddress start = 0;
  ImageAddress end = 0;
  std::uint64_t offset = 0;
  std::string path;
};

std::vector<CodeMapping> code_mappings_of(pid_t task) {
  std::vector<CodeMapping> mappings;
  const std::string text = host::read_kernel_file(fmt::format("/proc/{}/maps", task)).value_or("");
  for (const std::string_view line : split(text, "\n")) {
    const std::vector<std::string_view> words = split(line, " -");
    const std::size_t path = line.find('/');
    if (path == std::string_view::npos || line.at(line.find(' ') + 3) != 'x') continue;
    const auto hexadecimal = [](std::string_view word) {
      return std::strtoull(std::string{word}.c_str(), nullptr, 16);
    };
    mappings.push_back({hexadecimal(words.at(0)), hexadecimal(words.at(1)),
                        hexadecimal(split(line).at(2)), std::string{line.substr(path)}});
  }
  return mappings;
}

void add_once(std::vector<TracedFile>& files, TracedFile file) {
  if (std::ranges::count(files, file.path, &TracedFile::path) == 0)
    files.push_back(std::move(file));
}

/// It must stay on one thread, which has no children of its own.
class TaskFollower {
 public:
  TaskFollower(const BreakpointSource& source, Hits hits, CaseTrace& trace)
      : source_(source), hits_(hits), trace_(trace) {}

  static bool seize(pid_t program) {
    constexpr long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
                             PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACESECCOMP |
                             PTRACE_O_EXITKILL;
    return ptrace(PTRACE_SEIZE, program, 0, options) == 0;
  }

  /// Until all tasks have ended.
  void run() {
    int status = 0;
    for (pid_t task = 0; (task = waitpid(-1, &status, __WALL | __WNOTHREAD)) > 0;) {
      if (WIFSTOPPED(status)) {
        on_stop(task, WSTOPSIG(status), status >> 16);
      } else {
        mappings_.erase(task);
      }
    }
  }

 private:
  void on_stop(pid_t task, int signal, int event) {
    constexpr int call_stop = SIGTRAP | 0x80;
    if (event == PTRACE_EVENT_EXEC) arm(task, std::nullopt);
    if (event == PTRACE_EVENT_CLONE) trace_.has_threads = true;
    if (event == PTRACE_EVENT_SECCOMP) in_file_call_.insert(task);
    if (signal == call_stop) on_call_stop(task);
    const bool is_own = event != 0 || signal == call_stop || (signal == SIGTRAP && on_trap(task));
    const bool counts_calls = hits_ == Hits::all && trace_.system_calls < most_counted;
    const auto request = stepping_.contains(task)                       ? PTRACE_SINGLESTEP
                         : counts_calls || in_file_call_.contains(task) ? PTRACE_SYSCALL
                                                                        : PTRACE_CONT;
    ptrace(request, task, 0, is_own ? 0L : long{signal});
  }

  /// At a call's start or its end.
  void on_call_stop(pid_t task) {
    user_regs_struct registers{};
    ptrace(PTRACE_GETREGS, task, 0, &registers);
    const auto answer = static_cast<std::int64_t>(registers.rax);
    // That is what the register holds until the call is made.
    if (answer == -ENOSYS) return void(++trace_.system_calls);
    if (in_file_call_.erase(task) == 0 || answer < 0) return;
    if (registers.orig_rax == SYS_mmap) return arm(task, registers.rax);
    if (++opens_ == most_opens) trace_.failure = "it opens very many files";
    const std::string link = fmt::format("/proc/{}/fd/{}", task, registers.rax);
    TracedFile file;
    struct stat access {};
    struct statfs system {};
    // The link's own mode tells how the file was opened.
    if (opens_ >= most_opens || lstat(link.c_str(), &access) != 0 ||
        (access.st_mode & S_IRUSR) == 0 || stat(link.c_str(), &file.status) != 0 ||
        !S_ISREG(file.status.st_mode) || file.status.st_size == 0 ||
        statfs(link.c_str(), &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
        system.f_type == SYSFS_MAGIC) {
      return;
    }
    std::error_code ignored;
    file.path = std::filesystem::read_symlink(link, ignored);
    add_once(trace_.inputs, std::move(file));
  }

  static Descriptor memory_of(pid_t task) {
    return Descriptor{::open(fmt::format("/proc/{}/mem", task).c_str(), O_RDWR | O_CLOEXEC)};
  }

  /// The new mapping at that address; or all, in a new program.
  void arm(pid_t task, std::optional<ImageAddress> only) {
    mappings_.clear();
    for (const CodeMapping& mapping : code_mappings_of(task)) {
      if (only && (*only < mapping.start || *only >= mapping.end)) continue;
      TracedFile file{mapping.path};
      stat(file.path.c_str(), &file.status);
      add_once(trace_.modules, file);
      const Breakpoints& wanted = breakpoints_[mapping.path] = source_(mapping.path);
      if (wanted.image != nullptr && !write_breakpoints(task, mapping, wanted)) {
        trace_.failure = "this system does not allow breakpoints";
      }
    }
  }

  static bool write_breakpoints(pid_t task, const CodeMapping& mapping, const Breakpoints& wanted) {
    const ImageAddress first = mapping.offset + wanted.image->code_bias;
    const auto from = std::ranges::lower_bound(wanted.places, first);
    const auto to = std::ranges::lower_bound(wanted.places, first + (mapping.end - mapping.start));
    if (from == to) return true;
    std::vector<std::uint8_t> code(*std::prev(to) - *from + 1);
    const auto place = static_cast<off_t>(mapping.start + (*from - first));
    const Descriptor memory = memory_of(task);
    if (pread(memory.get(), code.data(), code.size(), place) != std::ssize(code)) return false;
    for (const ImageAddress way : std::span{from, to}) code[way - *from] = breakpoint;
    return pwrite(memory.get(), code.data(), code.size(), place) == std::ssize(code);
  }

  static bool write_byte(pid_t task, ImageAddress place, std::uint8_t byte) {
    return pwrite(memory_of(task).get(), &byte, 1, static_cast<off_t>(place)) == 1;
  }

  /// False if it is the program's own. Several threads may have hit one at once.
  bool on_trap(pid_t task) {
    if (const auto stepped = stepping_.extract(task)) {
      return write_byte(task, stepped.mapped(), breakpoint);
    }
    user_regs_struct registers{};
    ptrace(PTRACE_GETREGS, task, 0, &registers);
    const ImageAddress place = --registers.rip;
    const auto [known, is_new] = mappings_.try_emplace(task);
    if (is_new) known->second = code_mappings_of(task);
    for (const CodeMapping& mapping : known->second) {
      if (place < mapping.start || place >= mapping.end) continue;
      const auto& [image, places] = breakpoints_[mapping.path];
      if (image == nullptr) return false;
      const ImageAddress way = place - mapping.start + mapping.offset + image->code_bias;
      if (!std::ranges::binary_search(places, way)) return false;
      const std::uint8_t byte = image->bytes_at(way).front();
      if (byte == breakpoint) return false;
      trace_.hits[mapping.path].push_back(way);
      // It is put back once the instruction has run.
      if (hits_ == Hits::all && ++counts_[{image, way}] < most_counted) stepping_[task] = place;
      return write_byte(task, place, byte) && ptrace(PTRACE_SETREGS, task, 0, &registers) == 0;
    }
    return false;
  }

  const BreakpointSource& source_;
  Hits hits_;
  CaseTrace& trace_;
  std::map<std::string, Breakpoints> breakpoints_;
  std::map<std::pair<const ElfImage*, ImageAddress>, std::size_t> counts_;
  std::unordered_map<pid_t, std::vector<CodeMapping>> mappings_;
  std::unordered_map<pid_t, ImageAddress> stepping_;
  std::set<pid_t> in_file_call_;
  std::size_t opens_ = 0;
};

#else

bool stop_at_files() { return false; }

struct TaskFollower {
  TaskFollower(const BreakpointSource& /*source*/, Hits /*hits*/, CaseTrace& /*trace*/) {}
  static bool seize(pid_t /*program*/) { return false; }
  static void run() {}
};

#endif

}  // namespace

/// In memory that the new process shares until it has become the program.
struct TracedProcess::Handshake {
  sem_t is_ready;
  sem_t is_answered;
  pid_t program;
  bool is_seized;

  /// In that process.
  bool await_follower() {
    program = getpid();
    sem_post(&is_ready);
    // The follower may have been killed.
    timespec end{};
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec += 10;
    return sem_timedwait(&is_answered, &end) == 0 && is_seized && stop_at_files();
  }
};

TracedProcess::TracedProcess(host::ProcessOptions options, BreakpointSource source, Hits hits) {
  void* shared =
      mmap(nullptr, sizeof(Handshake), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw CannotTell{"there is no memory"};
  handshake_.reset(new (shared) Handshake{}, [](Handshake* one) { munmap(one, sizeof *one); });
  Handshake& handshake = *handshake_;
  sem_init(&handshake.is_ready, 1, 0);
  sem_init(&handshake.is_answered, 1, 0);
  options.before_exec = [&handshake] { return handshake.await_follower(); };
  // LeakSanitizer's check at the exit needs ptrace for itself, and would fail or hang.
  options.environment.push_back(
      fmt::format("LSAN_OPTIONS={}:detect_leaks=0", host::variable("LSAN_OPTIONS")));
  process_.emplace(std::move(options));

  const host::BlockedSignals blocked;
  follower_ = std::jthread([this, &handshake, source = std::move(source), hits] {
    sem_wait(&handshake.is_ready);
    handshake.is_seized = handshake.program != 0 && TaskFollower::seize(handshake.program);
    sem_post(&handshake.is_answered);
    if (handshake.is_seized) TaskFollower(source, hits, trace_).run();
    if (trace_.modules.empty()) trace_.failure = "Weir cannot trace a program on this system";
  });
}

TracedProcess::~TracedProcess() { sem_post(&handshake_->is_ready); }

CaseTrace TracedProcess::finish() {
  // In case the process never came to be.
  sem_post(&handshake_->is_ready);
  follower_.join();
  std::erase_if(trace_.inputs, [&](const TracedFile& file) {
    return std::ranges::count(trace_.modules, file.path, &TracedFile::path) > 0;
  });
  return std::move(trace_);
}

}  // namespace weir::compare::layout
