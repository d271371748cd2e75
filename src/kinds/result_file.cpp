// The result document as a whole, with what some kinds of run need of it.

#include "kinds/result_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "fleet/kind/document.hpp"
#include "link/iperf3/stored.hpp"
#include "micro/kind/google_benchmark.hpp"
#include "micro/kind/keys.hpp"
#include "report/document.hpp"
#include "report/json.hpp"
#include "report/kinds.hpp"
#include "report/result_text.hpp"
#include "timing/hyperfine.hpp"

namespace weir {
namespace {

using report::read_at;
using report::schema_version;

constexpr std::array<std::string_view, 2> observation_keys{"samples", "distributions"};

void check_version(const Fields& document) {
  if (const auto found = read_at(document, "schema_version", &Value::integer);
      found != schema_version) {
    throw InputError(fmt::format("the result is of format version {}, and this Weir reads {}",
                                 found, schema_version));
  }
}

/// Takes the runs as they are parsed. The pairs of an abridged fleet are folded into its summary.
class RunCollector {
 public:
  /// They refer to the collector.
  json::ReadOptions options(Keep keep) {
    json::ReadOptions options{.streamed_list = "runs", .may_be_large = fleet::announces_fleet};
    options.take = [this](const Value& run, const Fields& before) {
      if (taken_++ == 0 && before.find("schema_version") != nullptr) check_version(before);
      try {
        take(run.fields());
      } catch (const InputError& error) {
        throw InputError(fmt::format("run {}: {}", taken_, error.what()));
      }
    };
    // Its job may have died while it added a round.
    options.may_end_early = [this] {
      return !runs_.empty() && fleet::is_unfinished_fleet(runs_.front());
    };
    if (keep == Keep::figures) options.skipped_keys = observation_keys;
    options.is_exempt = [](const Fields& run) {
      const report::KnownKind* kind = report::find_kind(Node{run}["kind"].string());
      return kind != nullptr &&
             (kind->samples_repeat || kind->keys.name == micro::micro_kind().name);
    };
    return options;
  }

  /// Checks what is left of the document after that, and joins the two.
  Result finish(const Fields& document) {
    end_fleet();
    check_version(document);
    static_cast<void>(read_at(document, "runs", &Value::list));
    std::vector<Run*> in_order;
    for (std::span<Run> runs = runs_; !runs.empty(); runs = runs.subspan(1)) {
      in_order.push_back(runs.data());
      // Here the error can still name the file. Folded pairs were checked as they came.
      if (fleet::fleet_kind().has(runs.front()) && !fleet::is_abridged_fleet(runs.front())) {
        static_cast<void>(fleet::pairs_of(runs));
      }
    }
    report::number_namesakes(in_order);
    return {read_at(document, "environment", &Value::fields), std::move(runs_)};
  }

 private:
  void take(const Fields& stored) {
    if (const Node pair = fleet::fleet_kind().pair.in(stored); pair.is_object() && pairs_) {
      const List& notes = read_at(stored, "notes", &Value::list);
      return pairs_->add(pair.fields(), report::load_status(stored),
                         notes.empty() ? std::string_view{} : notes.front().text(),
                         read_at(stored, "metrics", &Value::fields));
    }
    end_fleet();
    runs_.push_back(report::load_run(stored));
    if (fleet::is_abridged_fleet(runs_.back())) pairs_.emplace(runs_.back());
  }

  void end_fleet() {
    if (pairs_) pairs_->fold_into(runs_.back());
    pairs_.reset();
  }

  std::vector<Run> runs_;
  std::size_t taken_ = 0;
  /// Of the last run.
  std::optional<fleet::PairTable> pairs_;
};

}  // namespace

std::string to_json(const Result& result) {
  if (std::ranges::any_of(result.runs, fleet::is_abridged_fleet)) {
    std::string text;
    fleet::write_fleet_document(result, [&](std::string_view piece) { text += piece; });
    return text;
  }
  List runs;
  for (const Run& run : result.runs) runs.push_back(report::store_run(run));
  Fields document{{"schema_version", schema_version}, {"environment", result.environment}};
  document["runs"] = std::move(runs);
  return json::write(std::move(document), 2) + '\n';
}

Result from_json(std::string_view text) {
  RunCollector runs;
  return runs.finish(json::read(text, runs.options(Keep::everything)).fields());
}

Result kinds::load_file(const std::filesystem::path& path, Keep keep) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw InputError(describe_errno(fmt::format("cannot read \"{}\"", path.string())));
  try {
    RunCollector runs;
    json::ReadOptions options = runs.options(keep);
    options.allow_non_finite = true;
    options.needs_extract = link::iperf3::is_output;
    options.extract = [](std::string bytes) {
      bytes = report::as_utf8(std::move(bytes));
      return link::iperf3::is_output(bytes) ? link::iperf3::as_one_document(bytes)
                                            : report::json_of_file(std::move(bytes));
    };
    const Value rest = json::read_from(file.get(), options);
    const Node document{rest};
    if (document["schema_version"].exists()) return runs.finish(document.fields());
    if (timing::is_hyperfine_json(document)) return timing::load_hyperfine(document);
    if (document["benchmarks"].exists()) return report::load_google_benchmark(document.fields());
    if (link::iperf3::holds_tests(document)) return link::iperf3::load_tests(document);
    throw InputError(
        "it is neither a Weir result nor the JSON output of Google Benchmark or iperf3");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace weir
