/// What the samples of one loop show. Pure functions; each needs at least one sample.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "micro/engine/sample.hpp"

namespace weir::micro {

/// The chance that an interval may miss.
inline constexpr double interval_risk = 0.05;

/// Its time() is the figure: a mean, so a body that is slow once in a while is charged for it.
Sample sum(std::span<const Sample> samples);
/// Sums of `count` neighbours each; the last takes the remainder too.
std::vector<Sample> join(std::span<const Sample> samples, std::size_t count);

/// Half the width of that mean's interval; nothing for under two samples of a fair size.
std::optional<double> margin_ns(std::span<const Sample> samples);

/// How far the figure may be off because the clock's cost, which was taken out, is not quite what
/// it was in calibration: the body and the readings overlap in the processor's pipeline.
inline double doubt_ns(const Sample& total) { return 0.25 * total.each(total.overhead_ns); }
/// Whether a margin, with that doubt, is within `precision` or as near to it as more samples get.
bool is_precise(double time_ns, double margin_ns, double doubt_ns, double precision);

/// How far the loop got ahead of an even pace and behind it, together. If the body has a rhythm,
/// a loop that stops anywhere has its total wrong by no more than this.
double swing_ns(std::span<const Sample> samples);

/// The iterations of the shortest beginning of the loop that stands for all of it: from there on,
/// the mean so far stays close to the final one.
std::uint64_t telling_iterations(std::span<const Sample> samples);

/// From the first third of the loop to the last, as a share; 0 if it may be noise.
double drift_of(std::span<const Sample> samples);

struct Humps {
  double low_ns;
  double high_ns;
  double high_share;
};

/// The two clusters that the samples fall into, if they clearly do.
std::optional<Humps> find_humps(std::span<const Sample> samples);

}  // namespace weir::micro
