#include "fleet/growing_document.hpp"

#include <fcntl.h>

#include "fleet/kind/document.hpp"

namespace weir::fleet {

GrowingDocument::GrowingDocument(const std::filesystem::path& path, const Result& so_far)
    : cannot_write_(report::cannot_write(path)) {
  report::write_pieces(path,
                       [&](const report::Sink& write) { write_fleet_document(so_far, write); });
  file_ = Descriptor{checked(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), cannot_write_)};
  end_ = checked(::lseek(file_.get(), 0, SEEK_END), cannot_write_) - std::ssize(document_end);
}

// Killed at any point, this leaves a document that at worst ends early, which the reader allows.
void GrowingDocument::append(std::string runs) {
  const auto write_at_end = [&](std::string_view text) {
    checked(::ftruncate(file_.get(), end_), cannot_write_);
    write_all(file_.get(), text, cannot_write_);
  };
  try {
    write_at_end(runs += document_end);
  } catch (const MeasureError&) {
    write_at_end(document_end);
    throw;
  }
  end_ += std::ssize(runs) - std::ssize(document_end);
  // For the day that the machine dies with the job. Short rounds should not wait for the disk.
  constexpr std::chrono::seconds sync_interval{1};
  if (std::chrono::steady_clock::now() - synced_ < sync_interval) return;
  checked(::fdatasync(file_.get()), cannot_write_);
  synced_ = std::chrono::steady_clock::now();
}

}  // namespace weir::fleet
