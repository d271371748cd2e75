#include <gmock/gmock.h>

#include "report/console/table.hpp"
#include "report/text_layout.hpp"

namespace weir::report {
namespace {

Table timings(std::vector<Table::Row> rows) {
  return {.columns = {{"Case"}, {"Time", Table::Content::figure}}, .rows = std::move(rows)};
}

TEST(ConsoleTable, AlignsFiguresIntervalsMarksAndNotes) {
  EXPECT_EQ(console_table(timings({{.cells = {{"sort"}, {"1.20 µs", "±12%"}}, .notes = {"Why."}},
                                   {.cells = {{"漢字e\u0301"}, {"3 ns", "±1.1%"}}, .mark = "▶"},
                                   {{{"find"}, {}}, {}, "2 of 2 failed", {"Why.", "And."}}})),
            "  Case      Time\n"
            "  sort   1.20 µs ±12%   [1]\n"
            "▶ 漢字e\u0301     3 ns ±1.1%\n"
            "  find         –        2 of 2 FAILED  [1][2]\n"
            "\n[1] Why.\n[2] And.\n");
}

TEST(ConsoleTable, KeepsALongNameWholeUnlessAskedToFitTheLine) {
  const std::string name = "begin" + std::string(200, 'x') + "end";
  const Table table = timings({{{{name}, {"1 s"}}}, {{{"b"}, {"2 s"}}}});
  EXPECT_THAT(console_table(table),
              testing::HasSubstr(name + "   1 s\n" + padded("b", 51) + "2 s"));
  EXPECT_THAT(console_table(table, {.shortens = true}),
              testing::ContainsRegex("\nbeginx{26}…x{13}end   1 s\n"));
}

TEST(ConsoleTable, LetsNoTextActOnTheTerminal) {
  const std::string text = "a\033[2J\nb\xff";
  const std::string printed =
      console_table({text, {{text}}, {{{{text, text}}, {}, text, {text}}}}) + paragraph(text) +
      labelled_lines(std::vector<Statement>{{text, text}});
  EXPECT_EQ(printed.find_first_of("\033\xff"), std::string::npos);
  EXPECT_EQ(printed.find("\nb"), std::string::npos);
}

TEST(ConsoleText, WrapsBesideItsLabel) {
  const std::string word(60, 'w');
  EXPECT_EQ(labelled_lines(std::vector<Statement>{{"cause", word + ' ' + word}}, 7),
            "  cause  " + word + "\n         " + word + '\n');
}

}  // namespace
}  // namespace weir::report
