// The messenger on MPI. No other file includes MPI's header.

#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <list>
#include <string_view>

#include "core/require.hpp"
#include "fleet/job/messenger.hpp"

namespace weir::fleet {
namespace {

constexpr int tag = 0;
constexpr int could_not_measure = 3;

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw MeasureError(std::string{"MPI failed: "} + text.data());
}

bool ask(int (*question)(int*)) {
  int answer = 0;
  check(question(&answer));
  return answer != 0;
}

/// The program's own MPI takes these calls, and handles of one MPI mean nothing to another.
void check_same_library() {
#ifdef OPEN_MPI
  std::string version(1 << 16, '\0');  // Longer than any MPI's longest.
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  if (!version.starts_with("Open MPI")) {
    throw MeasureError("Weir was built for Open MPI, and this program has loaded another MPI");
  }
#endif
}

/// Its bytes must stay in place until the request is complete.
struct Transfer {
  Messenger::RawMessage raw;
  MPI_Request request = MPI_REQUEST_NULL;

  [[nodiscard]] int size() const { return static_cast<int>(raw.bytes.size()); }
  bool is_complete() {
    int complete = 0;
    check(MPI_Test(&request, &complete, MPI_STATUS_IGNORE));
    return complete != 0;
  }
};

class MpiMessenger final : public Messenger {
 public:
  explicit MpiMessenger(const int* communicator) : owns_mpi_(!ask(MPI_Initialized)) {
    require(!ask(MPI_Finalized),
            "MPI has ended, and cannot start again; keep one Fleet for all measurements");
    require(!owns_mpi_ || communicator == nullptr, "a communicator needs MPI_Init first");
    if (owns_mpi_) {
      int provided = 0;
      check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
    } else {
      // A copy keeps these messages and the program's own apart. But making one needs links
      // among all ranks, and would wait for ever on a broken one.
      if (communicator != nullptr) ranks_ = MPI_Comm_f2c(*communicator);
      require(ranks_ != MPI_COMM_NULL, "a rank that is not in the communicator makes no Fleet");
      check(MPI_Comm_dup(ranks_, &ranks_));
    }
    check(MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(ranks_, &rank_));
    check(MPI_Comm_size(ranks_, &size_));
  }

  ~MpiMessenger() override {
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended != 0) return;
    if (gave_up_) {
      std::fflush(nullptr);  // MPI_Abort does not.
      if (owns_mpi_) MPI_Abort(MPI_COMM_WORLD, could_not_measure);
      // MPI may yet use their bytes.
      static std::list<Transfer> unfinished;
      unfinished.splice(unfinished.end(), outgoing_);
      unfinished.splice(unfinished.end(), incoming_);
      return;
    }
    for (Transfer& transfer : outgoing_) MPI_Wait(&transfer.request, MPI_STATUS_IGNORE);
    owns_mpi_ ? MPI_Finalize() : MPI_Comm_free(&ranks_);
  }

  [[nodiscard]] std::size_t rank() const override { return static_cast<std::size_t>(rank_); }
  [[nodiscard]] std::size_t size() const override { return static_cast<std::size_t>(size_); }

  void send(std::size_t to, std::string bytes) override {
    Transfer& transfer = outgoing_.emplace_back(Transfer{{rank(), std::move(bytes)}});
    check(MPI_Isend(transfer.raw.bytes.data(), transfer.size(), MPI_BYTE, static_cast<int>(to), tag,
                    ranks_, &transfer.request));
  }

  std::optional<RawMessage> poll() override {
    outgoing_.remove_if([](Transfer& transfer) { return transfer.is_complete(); });
    // Open MPI looks before it makes progress, so what has just come shows only the second time.
    if (!begin_receiving()) begin_receiving();
    for (auto next = incoming_.begin(); next != incoming_.end(); ++next) {
      const auto same_sender = [&](const Transfer& earlier) {
        return earlier.raw.from == next->raw.from;
      };
      if (std::any_of(incoming_.begin(), next, same_sender) || !next->is_complete()) continue;
      RawMessage raw = std::move(next->raw);
      incoming_.erase(next);
      return raw;
    }
    return std::nullopt;
  }

  void give_up() override { gave_up_ = true; }

 private:
  bool begin_receiving() {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    check(MPI_Improbe(MPI_ANY_SOURCE, tag, ranks_, &found, &message, &status));
    if (found == 0) return false;
    int size = 0;
    check(MPI_Get_count(&status, MPI_BYTE, &size));
    Transfer& transfer = incoming_.emplace_back();
    transfer.raw.from = static_cast<std::size_t>(status.MPI_SOURCE);
    transfer.raw.bytes.resize(static_cast<std::size_t>(size));
    check(MPI_Imrecv(transfer.raw.bytes.data(), size, MPI_BYTE, &message, &transfer.request));
    return true;
  }

  bool owns_mpi_;
  bool gave_up_ = false;
  MPI_Comm ranks_ = MPI_COMM_WORLD;
  int rank_ = 0;
  int size_ = 0;
  std::list<Transfer> outgoing_;
  std::list<Transfer> incoming_;
};

}  // namespace
}  // namespace weir::fleet

weir::fleet::Messenger* weir_messenger(const int* communicator) {
  weir::fleet::check_same_library();
  return new weir::fleet::MpiMessenger(communicator);
}
