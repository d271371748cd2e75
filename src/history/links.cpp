#include "history/links.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>

#include <fmt/format.h>

#include <weir/report.hpp>

#include "compare/command/words.hpp"
#include "host/variable.hpp"

namespace weir::history {
namespace {

/// It runs the linker that the compiler would have found. The compiler deletes its temporary
/// objects, so they get a second name.
constexpr std::string_view noting_linker = R"sh(#!/bin/sh
here=${0%/*} linker=
set -f
IFS=:
for folder in $COMPILER_PATH $PATH; do
  [ "${folder%/}" != "$here" ] && [ -x "$folder/${0##*/}" ] && linker=$folder/${0##*/} && break
done
unset IFS
set +f
note=$(mktemp -d "$here/../links/XXXXXX") || exec "$linker" "$@"
printf '%s\0' "$PWD" "$COLLECT_GCC" "$COLLECT_GCC_OPTIONS" "$linker" "$@" >"$note/words"
cp -aln "$here/../tmp/." "$here/../kept" 2>/dev/null
"$linker" "$@" && : >"$note/done"
)sh";
constexpr std::size_t words_before_arguments = 4;

/// Compilers start a function on a multiple of 16. The first object may move by up to a page, and
/// each later one within a cache line more.
constexpr unsigned least_padding = 16;
constexpr unsigned padding_files = 8;
constexpr unsigned later_padding_files = 2;

std::string contents_of(const fs::path& file) {
  std::ifstream stream(file);
  return {std::istreambuf_iterator<char>{stream}, {}};
}

fs::path padding_file(const fs::path& notes, unsigned number) {
  return notes / fmt::format("padding{}.o", number);
}

/// "R" keeps a section from --gc-sections. Without the note, the stack would be executable.
bool assemble_padding(const fs::path& notes) {
  for (unsigned number = 0; number < padding_files; ++number) {
    std::string source = ".section .note.GNU-stack,\"\",%progbits\n";
    for (const char* section : {".text.hot.weir", ".text.weir"}) {
      source += fmt::format(".section {},\"axR\",%progbits\n.skip {}, 0xcc\n", section,
                            least_padding << number);
    }
    write_file(notes / "padding.s", source);
    const host::ProcessResult ended = host::run_process(
        {.arguments = {"as", "-o", padding_file(notes, number), notes / "padding.s"}});
    if (ended.ending != host::Ending::exited || ended.code != 0) return false;
  }
  return true;
}

/// With what "@FILE" stands for.
void add_argument(NotedLink& link, const std::string& word) {
  if (!word.starts_with('@')) return link.arguments.push_back(word);
  const fs::path file = link.linker.folder / word.substr(1);
  std::ranges::copy(compare::split_line(contents_of(file)).words,
                    std::back_inserter(link.arguments));
}

std::optional<NotedLink> read_link(const fs::path& notes, const fs::path& note) {
  std::vector<std::string> words;
  std::ifstream stream(note / "words");
  for (std::string word; std::getline(stream, word, '\0');) words.push_back(word);
  if (words.size() < words_before_arguments || !exists(note / "done")) return std::nullopt;
  NotedLink link{notes,
                 {.arguments = {words[3]},
                  .environment = {"COLLECT_GCC=" + words[1], "COLLECT_GCC_OPTIONS=" + words[2],
                                  "TMPDIR=" + (notes / "tmp").native()},
                  .folder = words[0]}};
  for (const std::string& word : std::span{words}.subspan(words_before_arguments))
    add_argument(link, word);
  link.output = "a.out";
  for (std::size_t at = 1; at < link.arguments.size(); ++at) {
    if (link.arguments[at - 1] == "-o") link.output = link.arguments[at];
  }
  link.output = weakly_canonical(link.linker.folder / link.output);
  const fs::file_time_type end = last_write_time(note / "done");
  link.took = end - last_write_time(note / "words");
  // What was linked again, stripped or patched since is not what this link makes.
  if (!is_regular_file(link.output) || last_write_time(link.output) > end) return std::nullopt;
  return link;
}

bool is_copy_of(const fs::path& one, const fs::path& other) {
  return one == other ||
         (file_size(one) == file_size(other) && contents_of(one) == contents_of(other));
}

/// As the linkers read it in a file.
std::string escaped_word(std::string_view word) {
  std::string text;
  for (const char byte : word) {
    if (std::string_view{" \t\n\r'\"\\"}.find(byte) != std::string_view::npos) text += '\\';
    text += byte;
  }
  return (word.empty() ? "''" : text) + '\n';
}

}  // namespace

std::vector<std::string> watch_links(const fs::path& notes) {
  for (const char* name : {"bin", "links", "tmp", "kept"}) create_directory(notes / name);
  // Not lld: Clang takes the one of its own version, which need not be on PATH.
  for (const char* name : {"ld", "ld.bfd", "ld.gold", "ld.mold"}) {
    if (host::find_program(name).empty()) continue;
    write_file(notes / "bin" / name, noting_linker);
    permissions(notes / "bin" / name, fs::perms::owner_all);
  }
  const std::string_view others = host::variable("COMPILER_PATH");
  return {"TMPDIR=" + (notes / "tmp").native(),
          fmt::format("COMPILER_PATH={}{}{}", (notes / "bin").native(), others.empty() ? "" : ":",
                      others)};
}

host::ProcessOptions NotedLink::padded(const fs::path& other, std::mt19937 random) const {
  std::string text;
  unsigned choices = padding_files;
  for (const std::string& word : arguments) {
    text += escaped_word(word);
    if (!word.ends_with(".o") && !word.ends_with(".a")) continue;
    for (unsigned number = 0; number < choices; ++number) {
      if (random() % 2 == 1) text += escaped_word(padding_file(notes, number).native());
    }
    // The start-up files come first, and the padding is for what follows them.
    if (!fs::path{word}.filename().native().starts_with("crt") && word.find("crt1.") == word.npos)
      choices = later_padding_files;
  }
  const fs::path file = notes / "arguments";
  std::ofstream(file) << text << "-o\n" << escaped_word(other.native());
  host::ProcessOptions process = linker;
  process.arguments.push_back('@' + file.native());
  return process;
}

std::vector<NotedLink> links_of(const fs::path& program, const fs::path& notes) {
  std::error_code ignored;
  copy(notes / "kept", notes / "tmp",
       fs::copy_options::recursive | fs::copy_options::skip_existing |
           fs::copy_options::create_hard_links | fs::copy_options::skip_symlinks,
       ignored);
  const fs::path file = canonical(program);
  std::map<fs::path, NotedLink> by_output;
  for (const fs::directory_entry& note : fs::directory_iterator{notes / "links"}) {
    std::optional<NotedLink> link = read_link(notes, note);
    if (!link) continue;
    if (is_copy_of(link->output, file)) link->output = file;
    const bool is_library = std::ranges::count(link->arguments, "-shared") > 0;
    // A build may install its files, and only those in the scratch folder are Weir's to replace.
    const bool is_own = link->output.native().starts_with(notes.parent_path().native() + '/');
    if (is_own && (link->output == file || is_library)) by_output.emplace(link->output, *link);
  }
  if (by_output.empty() || !assemble_padding(notes)) return {};
  std::vector<NotedLink> links;
  for (auto& entry : by_output) links.push_back(std::move(entry.second));
  return links;
}

}  // namespace weir::history
