// The kind of run with which docs/architecture.md shows how to add one.

#include <unistd.h>

#include <gmock/gmock.h>

#include "report/kinds.hpp"
#include "report/model/headlines.hpp"

namespace weir::disk {
namespace {

enum class DiskLimit { seeks, bandwidth };

struct DiskKind : Kind {
  DiskKind() : Kind("disk") {}

  Parameter<std::uint64_t> depth{parameters, "depth", {.wording = "{} deep", .usual = "1"}};
  Metric<BitRate> read{metrics, "read_bits_per_second", {.better = Better::higher, .leads = true}};
  Metric<Nanoseconds> seek{metrics, "seek_ns", {.better = Better::lower}};
  Detail<DiskLimit> limit{
      details,
      "limit",
      {.words = {{DiskLimit::seeks, "seeks"}, {DiskLimit::bandwidth, "bandwidth"}}}};
};

const DiskKind& disk_kind() {
  static const DiskKind keys;
  return keys;
}

Run disk_run(std::uint64_t depth, BitRate rate) {
  const DiskKind& keys = disk_kind();
  Run run{.kind = std::string{keys.name}, .name = "read", .process_id = getpid()};
  keys.depth.set(run, depth);
  keys.read.set(run, rate);
  keys.seek.set_absent(run, "the device does not report it");
  keys.limit.set(run, DiskLimit::bandwidth);
  return run;
}

void view_disks(report::Report& report, const report::Measurements& all) {
  const DiskKind& keys = disk_kind();
  report::add_headline(report, "Disk", all, keys.read, [](const auto&, auto&) {});
  report::Section section{report::Place::rate, "Disks"};
  section.tables.push_back(
      report::tabulate(all, {{"Read", keys.read.name}, {"Seek", keys.seek.name}}));
  report.sections.push_back(std::move(section));
}

TEST(NewKind, ItsViewGetsTheBestOfItsMeasurements) {
  const std::vector<NamedResult> inputs{
      {"disks", {.runs = {disk_run(1, BitRate{2e9}), disk_run(8, BitRate{6e9})}}}};
  const std::vector<report::Measurement> found = report::measurements_of(inputs);
  ASSERT_EQ(found.size(), 2U);

  report::Report report;
  const report::KnownKind kind{.keys = disk_kind(), .view = view_disks};
  kind.view(report, {&found.front(), &found.back()});
  EXPECT_EQ(report.headlines.at(0).figures.at(0).value.text, "6.00 Gbit/s");
  const report::Table::Row& row = report.sections.at(0).tables.at(0).rows.at(0);
  EXPECT_EQ(row.cells.back().why_absent, "the device does not report it");
}

}  // namespace
}  // namespace weir::disk
