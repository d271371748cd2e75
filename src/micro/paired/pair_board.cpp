#include "micro/paired/pair_board.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include <weir/report.hpp>

#include "core/held_signals.hpp"

namespace weir::micro {
namespace {

constexpr std::string_view sharing_trouble =
    "cannot share memory with the other side of the comparison";
/// Ordinary files cannot be sealed, so this also tells a board from one that has taken its number.
constexpr int seals = F_SEAL_SHRINK;

void* map(int file, std::size_t size) {
  if (fcntl(file, F_GET_SEALS) != seals) throw MeasureError(describe_errno(sharing_trouble, EBADF));
  void* page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (page == MAP_FAILED) throw MeasureError(describe_errno(sharing_trouble));
  return page;
}

char digit_of(std::size_t author) { return static_cast<char>('0' + author); }

}  // namespace

PairBoard PairBoard::create() {
  Descriptor file(
      checked(memfd_create("weir-stage", MFD_CLOEXEC | MFD_ALLOW_SEALING), sharing_trouble));
  const SideStates blank;
  write_all(file.get(), {reinterpret_cast<const char*>(&blank), sizeof blank}, sharing_trouble);
  checked(fcntl(file.get(), F_SETFL, O_APPEND), sharing_trouble);
  checked(fcntl(file.get(), F_ADD_SEALS, seals), sharing_trouble);
  return PairBoard(std::move(file));
}

PairBoard::PairBoard(Descriptor file)
    : file_(std::move(file)),
      states_(static_cast<SideStates*>(map(file_.get(), sizeof(SideStates)))) {}

PairBoard::~PairBoard() { munmap(states_, sizeof(SideStates)); }

// A bare futex, since std::atomic::wait() spins first, and does not work between processes.
void PairBoard::reach(std::size_t side, SidePosition position) const {
  state_of(side).position = position.packed();
  SideState& other = state_of(1 - side);
  if (const std::uint64_t awaited = other.awaited; awaited == 0 || awaited > position.packed()) {
    return;
  }
  ++other.bell;
  syscall(SYS_futex, &other.bell, FUTEX_WAKE, 1);
}

void PairBoard::await(std::size_t side, SidePosition position) const {
  SideState& own = state_of(side);
  own.awaited = position.packed();
  for (std::uint32_t bell = own.bell; state_of(1 - side).position < position.packed();
       bell = own.bell) {
    syscall(SYS_futex, &own.bell, FUTEX_WAIT, bell, nullptr);
  }
  own.awaited = 0;
}

bool PairBoard::has_ended(std::size_t side) const {
  return state_of(side).position == SidePosition{SidePosition::end, SidePosition::end}.packed();
}

// One write for an entry, so that the sides' entries do not mix.
void PairBoard::write(std::size_t author, std::vector<Run> runs) const {
  const HeldSignals held;
  write_all(file_.get(), digit_of(author) + to_json({.runs = std::move(runs)}) + '\0',
            sharing_trouble);
}

std::optional<std::vector<Run>> PairBoard::read(std::size_t author) const {
  struct stat status {};
  checked(fstat(file_.get(), &status), sharing_trouble);
  std::string log(static_cast<std::size_t>(status.st_size) - sizeof(SideStates), '\0');
  checked(pread(file_.get(), log.data(), log.size(), sizeof(SideStates)), sharing_trouble);

  std::optional<std::vector<Run>> runs;
  for (std::size_t from = 0, to = 0; (to = log.find('\0', from)) != std::string::npos;
       from = to + 1) {
    if (log[from] != digit_of(author)) continue;
    Result entry = from_json(std::string_view{log}.substr(from + 1, to - from - 1));
    if (!runs) runs.emplace();
    std::ranges::move(entry.runs, std::back_inserter(*runs));
  }
  return runs;
}

}  // namespace weir::micro
