#include "link/iperf3/transcript.hpp"

#include <sys/utsname.h>

#include <array>
#include <ctime>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/printable.hpp"
#include "core/time_text.hpp"
#include "link/iperf3/layout.hpp"

namespace weir::link::iperf3 {
namespace {

constexpr std::string_view sharing_warning =
    "warning: another client's test overlapped with this one, and may have affected it\n";

Fields timestamp() {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  return {{"time", time_text("%a, %d %b %Y %H:%M:%S GMT", Zone::utc, seconds)},
          {"timesecs", seconds},
          {"timemillisecs", now.time_since_epoch().count()}};
}

Fields test_start(const TestSettings& settings, Seconds interval) {
  const auto as_number = [](bool flag) { return flag ? 1 : 0; };
  return {{"protocol", settings.udp ? "UDP" : "TCP"},
          {"num_streams", settings.streams},
          {"blksize", settings.block_size},
          {"omit", settings.omit},
          {"duration", settings.seconds},
          {"bytes", settings.bytes},
          {"blocks", settings.blocks},
          {"reverse", as_number(settings.reverse)},
          {"tos", settings.tos},
          {"target_bitrate", settings.rate},
          {"bidir", as_number(settings.bidirectional)},
          {"fqrate", settings.kernel_rate},
          {"interval", interval.count()},
          {"gso", as_number(settings.offload)},
          {"gro", as_number(settings.offload)}};
}

std::string starting_text(const TestSettings& settings) {
  const std::string length = settings.bytes > 0 ? fmt::format("{} bytes to send", settings.bytes)
                             : settings.blocks > 0
                                 ? fmt::format("{} blocks to send", settings.blocks)
                                 : fmt::format("{} second test", settings.seconds);
  return fmt::format(
      "Starting Test: protocol: {}, {} streams, {} byte blocks, omitting {} seconds, {}, tos {}\n",
      settings.udp ? "UDP" : "TCP", settings.streams, settings.block_size, settings.omit, length,
      settings.tos);
}

/// Without the line's end.
std::string_view take_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  return line;
}

std::string server_output_text(const Value& output) {
  if (Node{output}.is_object()) return "\nServer JSON output:\n" + json_text(output, false);
  std::string text = "\nServer output:\n";
  for (std::string_view lines = Node{output}.string(); !lines.empty();) {
    text += printable(take_line(lines)) + '\n';
  }
  return text + '\n';
}

}  // namespace

std::string version_line() {
  return fmt::format("iperf {} (weir {})", followed_release, version());
}

std::string system_line() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {} {} {} {}", system.sysname, system.nodename, system.release,
                     system.version, system.machine);
}

std::string prefixed(const OutputStyle& style, const std::string& title, std::string_view lines) {
  std::string prefix = style.timestamps ? time_text(*style.timestamps, Zone::local) : "";
  if (!title.empty()) prefix += title + ":  ";
  std::string text;
  while (!lines.empty()) text.append(prefix).append(take_line(lines)) += '\n';
  return text;
}

Transcript::Transcript(const OutputStyle& style, Side side, const TestSettings& settings)
    : style_(style),
      view_{settings, side},
      start_{{"connected", List{}}, {"version", version_line()}, {"system_info", system_line()}} {
  if (style_.verbose) say(version_line() + '\n' + system_line() + '\n');
}

Seconds Transcript::interval_length() const {
  return style_.interval > Seconds{} ? style_.interval : 2 * max_seconds;
}

bool Transcript::keeps_output() const {
  return view_.side == Side::server && view_.settings.wants_output;
}

void Transcript::say(std::string_view lines) {
  if (style_.json) return;
  const std::string text =
      prefixed(style_, view_.side == Side::client ? view_.settings.title : "", lines);
  if (keeps_output()) kept_text_ += text;
  if (style_.print) style_.print(text);
}

void Transcript::emit(std::string_view event, const Value& data) const {
  if (!style_.json_lines) return;
  Fields line{{"event", event}, {"data", data}};
  // It tells the lines of tests that overlap apart.
  if (view_.side == Side::server) line["cookie"] = Node{start_}["cookie"].string();
  style_.print(json_text(std::move(line), true));
}

void Transcript::connect(const TestSettings& settings, const std::string& host, std::uint16_t port,
                         const std::string& cookie, int mss) {
  view_.settings = settings;
  const bool is_client = view_.side == Side::client;
  start_["timestamp"] = timestamp();
  start_[is_client ? "connecting_to" : "accepted_connection"] =
      Fields{{"host", host}, {"port", port}};
  start_["cookie"] = cookie;
  if (!settings.udp && settings.mss > 0) start_["tcp_mss"] = settings.mss;
  if (!settings.udp && settings.mss == 0) start_["tcp_mss_default"] = mss;
  start_["target_bitrate"] = settings.rate;
  start_["fq_rate"] = settings.kernel_rate;

  if (style_.verbose) say(fmt::format("Time: {}\n", Node{start_}["timestamp"]["time"].string()));
  say(fmt::format("{} {}, port {}\n", is_client ? "Connecting to host" : "Accepted connection from",
                  host, port));
  if (is_client && settings.reverse) {
    say(fmt::format("Reverse mode, remote host {} is sending\n", host));
  }
  if (style_.verbose) say_settings(cookie, mss);
}

void Transcript::say_settings(const std::string& cookie, int mss) {
  const TestSettings& settings = view_.settings;
  say(fmt::format("      Cookie: {}\n", cookie));
  if (!settings.udp) {
    say(settings.mss > 0 ? fmt::format("      TCP MSS: {}\n", settings.mss)
                         : fmt::format("      TCP MSS: {} (default)\n", mss));
  }
  if (settings.rate > 0) say(fmt::format("      Target Bitrate: {}\n", settings.rate));
}

void Transcript::begin(const std::vector<StreamEnds>& streams) {
  List connected;
  std::string text;
  for (const StreamEnds& ends : streams) {
    view_.sockets.push_back(ends.socket);
    connected.emplace_back(Fields{{"socket", ends.socket},
                                  {"local_host", ends.local.text()},
                                  {"local_port", ends.local.port()},
                                  {"remote_host", ends.peer.text()},
                                  {"remote_port", ends.peer.port()}});
    text += fmt::format("[{:3}] local {} port {} connected to {} port {}\n", ends.socket,
                        ends.local.text(), ends.local.port(), ends.peer.text(), ends.peer.port());
  }
  extras_.resize(streams.size());
  start_["connected"] = std::move(connected);
  start_["sock_bufsize"] = view_.settings.window;
  start_["sndbuf_actual"] = streams.front().send_buffer;
  start_["rcvbuf_actual"] = streams.front().receive_buffer;
  start_["test_start"] = test_start(view_.settings, style_.interval);
  say(style_.verbose ? text + starting_text(view_.settings) : text);
  emit("start", start_);
}

void Transcript::add_interval(const Tallies& opening, const Tallies& from, const Tallies& to,
                              bool omitted) {
  if (!style_.print && !keeps_output()) return;
  for (std::size_t lane = 0; lane < to.size() && !omitted; ++lane) {
    if (to[lane].tcp) extras_[lane].tcp.add(*to[lane].tcp);
  }
  // A server that prints nothing holds it all, for a stranger.
  if (!style_.print && kept_text_.size() > most_kept_output) return;
  Fields interval = interval_figures(view_, opening.front().time, from, to, omitted);
  const bool is_first = !std::exchange(has_interval_, true);
  if (!style_.json) return say(interval_text(view_, interval, style_.unit, is_first));
  emit("interval", interval);
  if (!style_.json_lines || style_.lines_and_document || keeps_output()) {
    intervals_.emplace_back(std::move(interval));
  }
}

void Transcript::add_last_interval(const Tallies& opening, const Tallies& from, const Tallies& to,
                                   bool omitted) {
  bool has_news = !has_interval_ || to.front().time - from.front().time >= style_.interval / 10;
  for (std::size_t lane = 0; lane < to.size(); ++lane) {
    has_news = has_news || to[lane].bytes > from[lane].bytes || to[lane].lost != from[lane].lost;
    extras_[lane].reordered = to[lane].reordered - opening[lane].reordered;
  }
  if (has_news) add_interval(opening, from, to, omitted);
}

void Transcript::summarise(const TestResults& own, const TestResults* peer) {
  TestSummary summary = summary_figures(view_, own, peer, extras_);
  say(summary_text(view_, summary, style_.unit, style_.verbose));
  end_ = std::move(summary.end);
  if (peer == nullptr || view_.side == Side::server) return;
  if (peer->shared) note_sharing(*peer->shared);
  if (!view_.settings.wants_output || peer->output.is_null()) return;
  server_output_ = peer->output;
  say(server_output_text(server_output_));
}

void Transcript::add_own(std::string_view key, Value value) { own_[key] = std::move(value); }

void Transcript::note_sharing(bool shared) {
  add_own("shared_server", shared);
  if (!shared) return;
  if (view_.side == Side::server) return say(sharing_warning);
  if (style_.complain && !style_.json) style_.complain(std::string{sharing_warning});
}

Fields Transcript::document() const {
  Fields all{{"start", start_}, {"intervals", intervals_}, {"end", end_}};
  if (!view_.settings.title.empty()) all["title"] = view_.settings.title;
  if (!view_.settings.extra_data.empty()) all["extra_data"] = view_.settings.extra_data;
  if (!server_output_.is_null()) all[output_key(server_output_)] = server_output_;
  if (!own_.empty()) all["weir"] = own_;
  return all;
}

Value Transcript::output_so_far() const {
  if (!keeps_output()) return {};
  return style_.json ? Value{document()} : Value{kept_text_};
}

void Transcript::finish(const std::string& error) {
  if (!style_.json) {
    if (error.empty() && view_.side == Side::client) say("\niperf Done.\n");
    if (!error.empty() && style_.complain) style_.complain("iperf3: " + printable(error) + '\n');
    return;
  }
  if (!error.empty()) emit("error", error);
  if (!server_output_.is_null()) emit(output_key(server_output_), server_output_);
  Fields last = end_;
  if (!own_.empty()) last["weir"] = own_;
  emit("end", std::move(last));
  if (style_.json_lines && !style_.lines_and_document) return;
  Fields all = document();
  if (!error.empty()) all["error"] = error;
  style_.print(json_text(std::move(all), false));
}

}  // namespace weir::link::iperf3
