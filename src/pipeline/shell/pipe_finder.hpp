/// Finds the pipes between stages, with a name or without, and how full they are. Those of the text
/// are the first channels. Any other is a channel for each pair of stages that it joins, so the
/// pipes of a loop's rounds are one.
#pragma once

#include "pipeline/shell/stage_finder.hpp"
#include "pipeline/shell/stage_times.hpp"

namespace weir::pipeline::shell {

class PipeFinder {
 public:
  explicit PipeFinder(std::size_t typed_stages);

  void read(const StageFinder& finder, std::span<StagedProcess* const> processes);

  struct Sides {
    std::vector<PipeSide> inputs;
    std::vector<PipeSide> outputs;
  };
  /// These are as of the last reading.
  [[nodiscard]] const Sides& sides_of(std::size_t stage) const { return sides_[stage]; }
  [[nodiscard]] std::optional<host::PipeLevel> level_of(std::size_t channel) const {
    return levels_[channel];
  }
  /// The list only grows.
  [[nodiscard]] const std::vector<ChannelInfo>& channels() const { return channels_; }

 private:
  struct Holder {
    const StagedProcess* process;
    int descriptor;
  };
  struct Pipe {
    std::vector<Holder> writers;
    std::vector<Holder> readers;
    std::optional<std::size_t> channel;
  };
  using Pipes = std::map<std::string, Pipe>;

  static Pipes pipes_of(const TypedStages& typed, std::span<StagedProcess* const> processes);
  std::optional<std::size_t> channel_of(const std::string& file, const Pipe& pipe);
  [[nodiscard]] static std::optional<host::PipeLevel> look_into(const std::string& file,
                                                                const Pipe& pipe,
                                                                std::optional<double> capacity);
  void add_sides(const PipeSide& side, const std::vector<Holder>& holders, bool writing);
  void add_outside(const TypedStages& typed);

  std::vector<ChannelInfo> channels_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> channel_between_;
  /// For each open pipe, its key in that.
  std::map<std::string, std::pair<std::size_t, std::size_t>> stages_at_;
  std::vector<std::optional<host::PipeLevel>> levels_;
  std::vector<Sides> sides_;
};

}  // namespace weir::pipeline::shell
