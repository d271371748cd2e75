/// What iperf3 prints about one test, as the test goes: text, one JSON document, or JSON lines.
#pragma once

#include <functional>

#include "host/address.hpp"
#include "link/iperf3/figures.hpp"

namespace weir::link::iperf3 {

struct OutputStyle {
  bool json = false;
  bool json_lines = false;
  /// The lines are followed by the document.
  bool lines_and_document = false;
  bool verbose = false;
  /// A letter of --format.
  char unit = 'a';
  /// 0 for one interval in all.
  Seconds interval{1};
  /// For strftime(), before each line of text.
  std::optional<std::string> timestamps;
  /// Each gets whole lines, and may be empty. On a server, several tests call them at once.
  std::function<void(const std::string&)> print;
  std::function<void(const std::string&)> complain;
};

struct StreamEnds {
  int socket = 0;
  host::Address local;
  host::Address peer;
  int send_buffer = 0;
  int receive_buffer = 0;
};

/// Of intervals, for a client that wants the output of a server which prints none.
inline constexpr std::size_t most_kept_output = 256 << 10;

/// "iperf 3.21 (weir 0.2.0)", and what uname -a prints.
std::string version_line();
std::string system_line();

/// Each line after the style's time stamp, and then `title`.
std::string prefixed(const OutputStyle& style, const std::string& title, std::string_view lines);

class Transcript {
 public:
  /// `settings` are those known so far.
  Transcript(const OutputStyle& style, Side side, const TestSettings& settings);

  [[nodiscard]] Seconds interval_length() const;

  /// `host` and `port` are the peer's, and `mss` is that of the control connection.
  void connect(const TestSettings& settings, const std::string& host, std::uint16_t port,
               const std::string& cookie, int mss);
  void begin(const std::vector<StreamEnds>& streams);
  /// `opening` is where the omitted part ended, if it has.
  void add_interval(const Tallies& opening, const Tallies& from, const Tallies& to, bool omitted);
  /// One that is short and empty is left out.
  void add_last_interval(const Tallies& opening, const Tallies& from, const Tallies& to,
                         bool omitted);
  void summarise(const TestResults& own, const TestResults* peer);
  /// Under the key "weir".
  void add_own(std::string_view key, Value value);
  /// Tells that another client overlapped, or none.
  void note_sharing(bool shared);
  /// For a client that wants the server's output.
  [[nodiscard]] Value output_so_far() const;
  /// `error` is empty if the test went well.
  void finish(const std::string& error);

 private:
  void say(std::string_view lines);
  void say_settings(const std::string& cookie, int mss);
  void emit(std::string_view event, const Value& data) const;
  [[nodiscard]] bool keeps_output() const;
  [[nodiscard]] Fields document() const;

  const OutputStyle& style_;
  Viewpoint view_;
  Fields start_;
  List intervals_;
  Fields end_;
  Fields own_;
  Value server_output_;
  std::vector<StreamExtras> extras_;
  bool has_interval_ = false;
  std::string kept_text_;
};

}  // namespace weir::link::iperf3
