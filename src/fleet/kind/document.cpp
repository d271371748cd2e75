#include "fleet/kind/document.hpp"

#include <fcntl.h>

#include "report/document.hpp"
#include "report/json.hpp"

namespace weir::fleet {
namespace {

/// What follows the last run.
constexpr std::string_view document_end = "\n]}\n";
constexpr std::size_t piece_bytes = 1 << 18;
/// "holds" is the second key, and this leaves room for any indentation.
constexpr std::size_t announcing_bytes = 128;

void append_member(std::string& out, std::string_view key, double figure) {
  if (out.back() != '{') out += ',';
  out += '"';
  out += key;
  out += "\":";
  append_figure(out, figure);
}

}  // namespace

bool announces_fleet(std::string_view beginning) {
  return beginning.substr(0, announcing_bytes).find("\"fleet\"") != std::string_view::npos;
}

void write_fleet_document(const Result& result, const report::Sink& write) {
  std::string piece =
      R"({"schema_version": )" + std::to_string(report::schema_version) +
      ", \"holds\": \"fleet\",\n\"environment\": " + json::write(result.environment, 2) +
      ",\n\"runs\": [";
  const auto write_if_full = [&] {
    if (piece.size() < piece_bytes) return;
    write(piece);
    piece.clear();
  };
  for (const Run& run : result.runs) {
    piece += &run == result.runs.data() ? "\n" : ",\n";
    const bool is_folded = is_abridged_fleet(run);
    piece += json::write(is_folded ? report::store_run(without_pairs(run)) : report::store_run(run),
                         is_pair(run) ? -1 : 2);
    write_if_full();
    if (!is_folded) continue;
    const PairTable table{run};
    const AbridgedRuns runs{table};
    for (const PairRow& row : table.rows()) {
      runs.append(piece, row);
      write_if_full();
    }
  }
  write(piece += document_end);
}

void append_run(std::string& out, const Run& run) {
  out += ",\n" + json::write(report::store_run(run));
}

AbridgedRuns::AbridgedRuns(const PairTable& table)
    : table_(&table), opening_(",\n{\"kind\":" + json::write(table.kind()) + R"(,"name":")") {
  for (const std::string& host : table.hosts()) {
    const std::string quoted = json::write(host);
    hosts_.push_back(quoted.substr(1, quoted.size() - 2));
  }
}

// By hand: a million runs take several seconds to build as values and then write.
void AbridgedRuns::append(std::string& out, const PairRow& row) const {
  out += opening_;
  out += hosts_[row.sender];
  out += "->";
  out += hosts_[row.receiver];
  out += R"(","status":")";
  out += to_string(row.status);
  out += R"(","notes":[)";
  if (row.status != Status::valid) out += json::write(table_->note_of(row));
  out += R"(],"parameters":{},"metrics":{)";
  for (std::size_t at = 0; at < row.figures.size(); ++at) {
    if (!std::isnan(row.figures[at])) append_member(out, pair_figure_keys()[at], row.figures[at]);
  }
  out += R"(},")";
  out += fleet_kind().pair.name;
  out += R"(":{)";
  for (const auto& [key, member] : pair_place_keys()) append_member(out, key, row.*member);
  out += "}}";
}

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
