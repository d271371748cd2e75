#include "micro/session/journal.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "core/held_signals.hpp"

namespace weir::micro {
namespace {

constexpr std::string_view journal_trouble = "cannot keep the journal of cases";

struct Header {
  std::uint64_t mark;
  std::int64_t died;
  VisitPlan plan;
  std::uint64_t size;
};

off_t offset_of(std::uint64_t position) {
  return static_cast<off_t>(sizeof(WorkerBoard) + position);
}

WorkerBoard* map_board(int file) {
  void* page = mmap(nullptr, sizeof(WorkerBoard), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (page == MAP_FAILED) throw MeasureError(describe_errno(journal_trouble));
  return static_cast<WorkerBoard*>(page);
}

}  // namespace

CaseJournal CaseJournal::create() {
  const Descriptor made(checked(memfd_create("weir-journal", MFD_CLOEXEC), journal_trouble));
  // Not in the place of a standard stream that was closed.
  Descriptor file(checked(fcntl(made.get(), F_DUPFD_CLOEXEC, 3), journal_trouble));
  const WorkerBoard blank;
  write_all(file.get(), {reinterpret_cast<const char*>(&blank), sizeof blank}, journal_trouble);
  return CaseJournal(std::move(file));
}

CaseJournal::CaseJournal(Descriptor file)
    : file_(std::move(file)), board_(map_board(file_.get())) {}

CaseJournal::~CaseJournal() { munmap(board_, sizeof(WorkerBoard)); }

void CaseJournal::append(const Entry& entry) {
  const HeldSignals held;  // The limit on a file's size holds for one in memory too.
  const Header header{entry.mark, entry.died, entry.plan, entry.text.size()};
  checked(lseek(file_.get(), offset_of(board_->bytes), SEEK_SET), journal_trouble);
  write_all(file_.get(), {reinterpret_cast<const char*>(&header), sizeof header}, journal_trouble);
  write_all(file_.get(), entry.text, journal_trouble);
  position_ = board_->bytes += sizeof header + entry.text.size();
}

std::optional<CaseJournal::Entry> CaseJournal::read() {
  if (is_read()) return std::nullopt;
  Header header{};
  read_into(&header, sizeof header);
  Entry entry{header.mark, header.died, header.plan, std::string(header.size, '\0')};
  read_into(entry.text.data(), entry.text.size());
  return entry;
}

void CaseJournal::read_into(void* target, std::size_t size) {
  const ssize_t got =
      checked(pread(file_.get(), target, size, offset_of(position_)), journal_trouble);
  if (static_cast<std::size_t>(got) != size)
    throw MeasureError(describe_errno(journal_trouble, EIO));
  position_ += size;
}

}  // namespace weir::micro
