/// The comparisons of a bisection so far, in a file. A search asks the same questions after the
/// same answers, so one that starts again finds them here until it is where it stopped.
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include <weir/run.hpp>

namespace weir::history {

class AnswerLog {
 public:
  /// `search` has all that the answers depend on. The file's name is a hash of it.
  explicit AnswerLog(std::string_view search);

  /// What `measure` gave when this question was asked as often before; otherwise it is called.
  std::vector<Run> answer(const std::string& question,
                          const std::function<std::vector<Run>()>& measure);
  [[nodiscard]] bool is_saved() const;
  void remove() const;

 private:
  std::filesystem::path file_;
  Result answers_;
  std::map<std::string, std::size_t> asked_;
};

}  // namespace weir::history
