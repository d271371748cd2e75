#include "micro/paired/orders.hpp"

namespace weir::micro {
namespace {

constexpr std::string_view key = "paired";

/// Lays figures out in a list, in the order visited.
struct Writer {
  List list;

  void operator()(const std::string& text) { list.emplace_back(text); }
  void operator()(Seconds time) { (*this)(time.count()); }
  void operator()(Method method) { (*this)(static_cast<int>(method)); }
  void operator()(auto number) { list.emplace_back(static_cast<double>(number)); }
};

struct Reader {
  const List& list;
  std::size_t at = 0;

  void operator()(std::string& text) { text = list.at(at++).text(); }
  void operator()(Seconds& time) { time = Seconds{list.at(at++).number()}; }
  void operator()(Method& method) { method = Method{static_cast<int>(list.at(at++).number())}; }
  template <class Number>
  void operator()(Number& number) {
    number = static_cast<Number>(list.at(at++).number());
  }
};

void each(auto& visit, auto&... figures) { (visit(figures), ...); }

void visit_order(auto& visit, auto& order) {
  each(visit, order.names[0], order.names[1], order.method, order.leader, order.slices,
       order.warmup, order.loops_share_core, order.setups_share_core);
  for (auto& one : order.slicing) each(visit, one.iterations, one.settling, one.batch);
}

void visit_answer(auto& visit, Answer& answer) {
  each(visit, answer.pace_ns, answer.wall_time, answer.setup_time, answer.waits, answer.has_helpers,
       answer.can_be_sliced, answer.had_any_helpers, answer.fixed_iterations, answer.warmup,
       answer.sample_time);
  std::size_t count = answer.slices.size();
  visit(count);
  answer.slices.resize(count);
  for (Slice& slice : answer.slices) each(visit, slice.real_ns, slice.cpu_ns, slice.preempted);
}

}  // namespace

Run to_run(const Order& order) {
  Writer writer;
  visit_order(writer, order);
  return {.kind = "order", .name = order.names[1], .details = {{std::string{key}, writer.list}}};
}

Order to_order(const Run& run) {
  Order order;
  Reader reader{run.details.at(key).list()};
  visit_order(reader, order);
  return order;
}

Run to_run(Answer answer) {
  Writer writer;
  visit_answer(writer, answer);
  answer.run.samples = {};
  answer.run.details[key] = std::move(writer.list);
  return std::move(answer.run);
}

Answer to_answer(Run run) {
  Answer answer{.run = std::move(run)};
  Reader reader{answer.run.details.at(key).list()};
  visit_answer(reader, answer);
  return answer;
}

}  // namespace weir::micro
