#include "micro/paired/orders.hpp"

#include <limits>

#include "core/require.hpp"

namespace weir::micro {
namespace {

constexpr std::string_view order_key = "paired";
constexpr const char* mismatch =
    "the sides of the comparison do not understand each other; build both on the same Weir";

/// Lays figures out in a list, in the order visited.
struct Writer {
  List list;

  void operator()(const std::string& text) { list.emplace_back(text); }
  void operator()(Seconds time) { (*this)(time.count()); }
  void operator()(Method method) { (*this)(static_cast<int>(method)); }
  void operator()(auto number) { list.emplace_back(static_cast<double>(number)); }
};

/// The other side may be built on another version of Weir.
struct Reader {
  const List& list;
  std::size_t at = 0;

  const Value& next() {
    require(at < list.size(), mismatch);
    return list[at++];
  }

  void operator()(std::string& text) { text = next().text(); }
  void operator()(double& number) { number = next().number(); }
  void operator()(Seconds& time) { time = Seconds{next().number()}; }
  void operator()(Method& method) { method = static_cast<Method>(whole_up_to(Method::whole)); }
  template <std::integral Whole>
  void operator()(Whole& number) {
    number = static_cast<Whole>(whole_up_to(std::numeric_limits<Whole>::max()));
  }

  std::uint64_t whole_up_to(auto most) {
    const double number = next().number();
    require(number >= 0 && number < 0x1p64 && number <= static_cast<double>(most), mismatch);
    return static_cast<std::uint64_t>(number);
  }
};

void each(auto& visit, auto&... figures) { (visit(figures), ...); }

void visit_order(auto& visit, auto& order) {
  each(visit, order.names[0], order.names[1], order.method, order.leader, order.slices,
       order.warmup, order.loops_share_core, order.setups_share_core, order.levels_time);
  for (auto& one : order.slicing) each(visit, one.iterations, one.settling, one.batch);
}

void visit_answer(auto& visit, SideAnswer& answer) {
  each(visit, answer.pace_ns, answer.wall_time, answer.setup_time, answer.waits, answer.has_helpers,
       answer.can_be_sliced, answer.had_any_helpers, answer.fixed_iterations, answer.warmup,
       answer.sample_time);
  std::size_t count = answer.slices.size();
  visit(count);
  for (std::size_t index = 0; index < count; ++index) {
    if (index == answer.slices.size()) answer.slices.emplace_back();
    SliceTimes& slice = answer.slices[index];
    each(visit, slice.real_ns, slice.cpu_ns, slice.preempted);
  }
}

}  // namespace

Run to_run(const SideOrder& order) {
  Writer writer;
  visit_order(writer, order);
  return {
      .kind = "order", .name = order.names[1], .details = {{std::string{order_key}, writer.list}}};
}

SideOrder to_order(const Run& run) {
  SideOrder order;
  Reader reader{run.details.at(order_key).list()};
  visit_order(reader, order);
  require(order.leader < order.names.size(), mismatch);
  return order;
}

Run to_run(SideAnswer answer) {
  Writer writer;
  visit_answer(writer, answer);
  answer.run.samples = {};
  answer.run.details[order_key] = std::move(writer.list);
  return std::move(answer.run);
}

SideAnswer to_answer(Run run) {
  SideAnswer answer{.run = std::move(run)};
  Reader reader{answer.run.details.at(order_key).list()};
  visit_answer(reader, answer);
  return answer;
}

}  // namespace weir::micro
