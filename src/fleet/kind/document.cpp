#include "fleet/kind/document.hpp"

#include "report/document.hpp"
#include "report/json.hpp"

namespace weir::fleet {
namespace {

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

void write_folded(const Run& summary, std::string& piece, const report::Sink& write) {
  const PairTable table{summary};
  const AbridgedRuns runs{table};
  for (const PairRow& row : table.rows()) {
    runs.append(piece, row);
    if (piece.size() < piece_bytes) continue;
    write(piece);
    piece.clear();
  }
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
  for (const Run& run : result.runs) {
    piece += &run == result.runs.data() ? "\n" : ",\n";
    const bool is_folded = is_abridged_fleet(run);
    piece += json::write(is_folded ? report::store_run(without_pairs(run)) : report::store_run(run),
                         is_pair(run) ? -1 : 2);
    if (is_folded) write_folded(run, piece, write);
    if (piece.size() < piece_bytes) continue;
    write(piece);
    piece.clear();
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

}  // namespace weir::fleet
