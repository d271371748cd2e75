#include "watch/events/record_parser.hpp"

#include <array>

namespace weir::watch {
namespace {

/// Of a tracepoint's common_flags.
constexpr unsigned in_hard_interrupt = 0x08;
constexpr unsigned in_soft_interrupt = 0x10;
constexpr unsigned uninterruptible_state = 2;
/// Numbers of threads that have ended stay until there are this many, and are then learnt anew.
constexpr std::size_t most_thread_numbers = 200'000;

struct Stamp {
  TaskId task;
  Nanos time = 0;
};

Stamp stamp_of(std::span<const std::byte> record) {
  const RecordReader fields{record};
  const bool is_sample = fields.at<perf_event_header>(0).type == PERF_RECORD_SAMPLE;
  return fields.at<Stamp>(is_sample ? sizeof(perf_event_header) : record.size() - sizeof(Stamp));
}

}  // namespace

Nanos time_of(std::span<const std::byte> record) { return stamp_of(record).time; }

struct RecordParser::Sample {
  explicit Sample(RecordReader& fields)
      : stamp(fields.next<Stamp>()),
        period(fields.next<Nanos>()),
        raw(fields.take(fields.next<std::uint32_t>())) {
    const auto abi = fields.next<std::uint64_t>();
    if (abi == PERF_SAMPLE_REGS_ABI_NONE) return;
    const RegisterPlaces& places = register_places();
    const RecordReader values{fields.take(places.count * sizeof(std::uint64_t))};
    const auto value = [&](std::size_t place) {
      return values.at<std::uint64_t>(place * sizeof(std::uint64_t));
    };
    argument = value(places.argument);
    registers = {value(places.code), value(places.stack), value(places.frame)};
    if (places.link) registers.link = value(*places.link);
    can_unwind = abi == PERF_SAMPLE_REGS_ABI_64;
  }

  /// The clock's samples have only padding there.
  [[nodiscard]] bool is_of_tracepoint() const { return raw.left() > sizeof(std::uint32_t); }

  Stamp stamp;
  Nanos period;
  RecordReader raw;
  Registers registers;
  std::uint64_t argument = 0;
  bool can_unwind = false;
};

void RecordParser::take(std::span<const std::byte> record, bool has_stack) {
  RecordReader fields{record};
  const auto header = fields.next<perf_event_header>();
  const auto has = [&](unsigned flag) { return (header.misc & flag) != 0; };
  const auto [task, time] = stamp_of(record);
  if (header.type == PERF_RECORD_SAMPLE) {
    const Sample sample{fields};
    if (!has_stack) return take_wakeup(sample);
    take_stack(sample, fields,
               (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL);
  } else if (header.type == PERF_RECORD_SWITCH) {
    if (!has(PERF_RECORD_MISC_SWITCH_OUT)) return log_.got_core(task.thread, time);
    log_.left_core(task.thread, has(PERF_RECORD_MISC_SWITCH_OUT_PREEMPT), time);
  } else if (header.type == PERF_RECORD_COMM) {
    const auto named = fields.next<TaskId>();
    if (has(PERF_RECORD_MISC_COMM_EXEC)) unwinder_.maps().forget(named.process);
    log_.named(named, std::string{fields.text()}, has(PERF_RECORD_MISC_COMM_EXEC), time);
  } else if (header.type == PERF_RECORD_MMAP) {
    const int process = fields.next<TaskId>().process;
    const auto [start, size, offset] = fields.next<std::array<std::uint64_t, 3>>();
    unwinder_.maps().add(process, {start, size, offset, fields.text()});
  } else if (header.type == PERF_RECORD_LOST) {
    lost += fields.at<std::uint64_t>(sizeof(std::uint64_t));
  } else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
    take_task(header.type, fields);
  }
}

void RecordParser::take_task(std::uint32_t type, RecordReader fields) {
  const auto [process, parent, thread, creator] = fields.next<std::array<int, 4>>();
  const auto time = fields.next<Nanos>();
  if (type == PERF_RECORD_EXIT) {
    if (log_.exited(thread, time)) unwinder_.maps().forget(process);
    return;
  }
  if (process != parent) unwinder_.maps().copy(parent, process);
  log_.born({process, thread}, creator, time);
}

void RecordParser::learn_thread(const Sample& sample) {
  if (own_numbers_.size() >= most_thread_numbers) own_numbers_.clear();
  if (!log_.is_alive(sample.stamp.task.thread)) return;
  own_numbers_[sample.raw.at<int>(tracepoints_->running_thread)] = sample.stamp.task.thread;
}

void RecordParser::take_stack(const Sample& sample, RecordReader rest, bool is_in_kernel) {
  const auto& [task, time] = sample.stamp;
  if (!sample.is_of_tracepoint() && (sample.period > sample_period_) != is_sparse) return;
  StackCopy copy{sample.registers.stack, rest.take(rest.next<std::uint64_t>())};
  const std::size_t filled = sample.can_unwind ? rest.next<std::uint64_t>() : 0;
  copy.bytes = copy.bytes.first(std::min(filled, copy.bytes.size()));
  const StackId stack = unwinder_.unwind(task.process, sample.registers, copy);
  if (!sample.is_of_tracepoint()) {
    return log_.sampled(task.thread, {time, is_in_kernel ? unwinder_.in_kernel(stack) : stack,
                                      is_sparse ? sparse_sample_periods : std::uint16_t{1}});
  }
  learn_thread(sample);
  const auto state = sample.raw.at<std::uint32_t>(tracepoints_->state_left_in);
  log_.will_wait_at(task.thread, {.object = sample.argument,
                                  .stack = stack,
                                  .is_uninterruptible = (state & uninterruptible_state) != 0});
}

/// Of any thread on the machine.
void RecordParser::take_wakeup(const Sample& sample) {
  if (!tracepoints_) return;
  const auto own_number = [&](std::size_t field) {
    const int number = sample.raw.at<int>(field);
    const auto found = own_numbers_.find(number);
    return found != own_numbers_.end() ? found->second : 0;
  };
  learn_thread(sample);
  const int woken = own_number(tracepoints_->woken_thread);
  if (!log_.is_alive(woken)) return;
  const unsigned flags = sample.raw.at<std::uint8_t>(tracepoints_->flags);
  const Waker waker = (flags & in_hard_interrupt) != 0   ? Waker::interrupt
                      : (flags & in_soft_interrupt) != 0 ? Waker::soft_interrupt
                                                         : Waker::thread;
  const StackId stack = waker == Waker::soft_interrupt
                            ? unwinder_.unwind(sample.stamp.task.process, sample.registers, {})
                            : no_stack;
  // A thread that is nearly gone has no number in the sample.
  const int running = sample.stamp.task.thread > 0 ? sample.stamp.task.thread
                                                   : own_number(tracepoints_->running_thread);
  log_.woken(woken, waker, waker == Waker::interrupt ? 0 : running, stack, sample.stamp.time);
}

}  // namespace weir::watch
