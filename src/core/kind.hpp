/// How a kind of run is declared, once. Measuring code fills a run through the declaration, and the
/// schema, the console, reports, CSV and comparisons read it. Keys are members, so a misspelt one,
/// or a value of the wrong type, does not compile.
///
///     enum class Limit { seeks, bandwidth };
///
///     struct DiskKind : Kind {
///       DiskKind() : Kind("disk") {}
///       Metric<BitRate> read{metrics, "read_bits_per_second", {.better = Better::higher}};
///       Parameter<std::uint64_t> depth{parameters, "depth", {.wording = "{} deep", .usual = "1"}};
///       Detail<Limit> limit{details, "limit", {.words = {{Limit::seeks, "seeks"}, ...}}};
///     };
///     const DiskKind& disk_kind();   // A static object, in the kind's keys.cpp.
///
///     disk_kind().read.set(run, BitRate{8e9});
///     if (disk_kind().limit.of(run) == Limit::seeks) ...
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/run.hpp>
#include <weir/units.hpp>

#include "core/node.hpp"

namespace weir {

using Nanoseconds = std::chrono::duration<double, std::nano>;

enum class Unit { plain, count, size, bit_rate, packet_rate, nanoseconds, seconds, percent };

/// From the ending of a key; plain if that is not known.
Unit unit_of(std::string_view key);

/// Keys in the order declared. Each adds itself, so neither may be copied.
template <class KeyType>
class KeySet {
 public:
  KeySet() = default;
  KeySet(const KeySet&) = delete;
  KeySet& operator=(const KeySet&) = delete;

  void add(const KeyType& key) { keys_.push_back(&key); }
  /// Null if it is not declared, as with a counter that a user named.
  [[nodiscard]] const KeyType* find(std::string_view name) const {
    for (const KeyType* key : keys_) {
      if (key->name == name) return key;
    }
    return nullptr;
  }
  [[nodiscard]] const std::vector<const KeyType*>& all() const { return keys_; }

 private:
  std::vector<const KeyType*> keys_;
};

struct MetricKey;
using MetricSet = KeySet<MetricKey>;

/// A metric of any type, as views and comparisons see it.
struct MetricKey {
  struct Traits {
    Better better = Better::neither;
    /// Every valid run has it.
    bool required = false;
    /// Stored results are compared by it, unless the user names a metric.
    bool leads = false;
    /// It leads in this one's place, where a run lacks this one.
    const MetricKey* otherwise = nullptr;
    /// The ends of a run's own 95% interval for it.
    const MetricKey* low = nullptr;
    const MetricKey* high = nullptr;
  };

  /// Throws std::logic_error if the name does not end in `typed_unit`.
  MetricKey(MetricSet& set, std::string key_name, Traits key_traits,
            std::optional<Unit> typed_unit);
  MetricKey(const MetricKey&) = delete;
  MetricKey& operator=(const MetricKey&) = delete;

  /// For whatever takes any metric by its name.
  operator std::string_view() const { return name; }

  /// In the unit that its name ends in.
  [[nodiscard]] std::optional<double> of(const Metrics& from) const { return from.number(name); }
  [[nodiscard]] std::optional<double> of(const Run& run) const { return of(run.metrics); }
  /// From the `metrics` of a part of a run, such as a stream or a stage.
  [[nodiscard]] std::optional<double> in(Node metrics) const { return metrics[name].number(); }

  void set_absent(Metrics& metrics, std::string_view reason) const;
  void set_absent(Run& run, std::string_view reason) const { set_absent(run.metrics, reason); }

  std::string name;
  Unit unit;
  Traits traits;
};

/// `T` is BitRate, MessageRate, Seconds or Nanoseconds; an integer, for a count; or else double.
template <class T>
struct Metric : MetricKey {
  Metric(MetricSet& set, std::string key_name, Traits key_traits = {})
      : MetricKey(set, std::move(key_name), key_traits, typed_unit()) {}

  void set(Metrics& metrics, T value) const {
    if constexpr (requires { value.per_second; }) {
      metrics.set(name, value.per_second, traits.better);
    } else if constexpr (requires { value.count(); }) {
      metrics.set(name, value.count(), traits.better);
    } else {
      metrics.set(name, value, traits.better);
    }
  }
  void set(Run& run, T value) const { set(run.metrics, value); }

 private:
  static constexpr std::optional<Unit> typed_unit() {
    if (std::same_as<T, BitRate>) return Unit::bit_rate;
    if (std::same_as<T, MessageRate>) return Unit::packet_rate;
    if (std::same_as<T, Seconds>) return Unit::seconds;
    if (std::same_as<T, Nanoseconds>) return Unit::nanoseconds;
    return std::nullopt;
  }
};

struct Key;
/// The keys of an object: a run's parameters or details, or a part of one, such as its verdict.
using Shape = KeySet<Key>;

/// A field of any type, as the schema and a report's settings see it.
struct Key {
  enum class Type { flag, count, integer, number, text, texts, list, object, metrics, any };

  /// How a value of an enumeration is stored.
  struct Word {
    template <class Enum>
    Word(Enum meaning, std::string_view word) : value(static_cast<int>(meaning)), text(word) {}

    int value;
    std::string_view text;
  };

  struct Traits {
    /// Every valid run has it, or every object of its shape.
    bool required = false;
    bool nullable = false;
    /// Of an object, or of the objects in a list.
    const Shape* shape = nullptr;
    /// Of an enumeration.
    std::vector<Word> words;

    // The rest is for parameters.

    /// Runs that differ in it are different measurements, even where Weir chose it.
    bool identifies = true;
    /// Weir chooses it, unless this option is given. What a user chose always identifies.
    std::string_view chosen_unless;
    /// How a report words it, as in "{} streams"; by default its name and its value.
    std::string_view wording;
    /// The value that goes without saying; "*" for any.
    std::string_view usual;
    /// Where its name does not end in it.
    std::optional<Unit> unit;
    /// The command's options that set it under another name.
    std::vector<std::string_view> options;
    /// It says the same as that one, and is not shown beside it.
    const Key* repeats = nullptr;
  };

  Key(std::string key_name, Type key_type, Traits key_traits);
  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;
  ~Key();

  operator std::string_view() const { return name; }

  [[nodiscard]] std::string_view word_of(int value) const;
  [[nodiscard]] std::optional<int> value_of(std::string_view word) const;

  std::string name;
  Type type;
  Traits traits;
};

/// A key of an object. `T` is bool, an integer, double, std::string, an enumeration,
/// std::vector<std::string>, List, Fields, Metrics, or Value for anything.
template <class T>
struct Field : Key {
  Field(Shape& shape, std::string key_name, Traits key_traits = {})
      : Key(std::move(key_name), stored_type(), std::move(key_traits)) {
    shape.add(*this);
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): all but Metrics are moved.
  void set(Fields& object, T value) const {
    if constexpr (std::is_enum_v<T>) {
      object[name] = word(value);
    } else if constexpr (stored_type() == Type::texts) {
      object[name] = List(value.begin(), value.end());
    } else if constexpr (stored_type() == Type::metrics) {
      object[name] = value.values();
    } else {
      object[name] = std::move(value);
    }
  }

  /// What is missing, or of another type, is false, empty or nothing. Objects are read as Nodes.
  [[nodiscard]] auto in(Node object) const {
    const Node node = object[name];
    if constexpr (std::is_enum_v<T>) {
      const std::optional<int> value = value_of(node.string());
      return value ? std::optional{static_cast<T>(*value)} : std::nullopt;
    } else if constexpr (stored_type() == Type::flag) {
      return node.is_true();
    } else if constexpr (std::integral<T>) {
      const std::optional<std::int64_t> value = node.integer();
      return value && std::in_range<T>(*value) ? std::optional{static_cast<T>(*value)}
                                               : std::nullopt;
    } else if constexpr (stored_type() == Type::number) {
      return node.number();
    } else if constexpr (stored_type() == Type::text) {
      return node.string();
    } else if constexpr (stored_type() == Type::texts) {
      std::vector<std::string> texts;
      for (const Value& item : node.list()) texts.emplace_back(Node{item}.string());
      return texts;
    } else if constexpr (stored_type() == Type::list) {
      return node.items();
    } else {
      return node;
    }
  }

  [[nodiscard]] std::string_view word(T value) const { return word_of(static_cast<int>(value)); }

 private:
  static constexpr Type stored_type() {
    if (std::same_as<T, bool>) return Type::flag;
    if (std::integral<T>) return std::unsigned_integral<T> ? Type::count : Type::integer;
    if (std::same_as<T, double>) return Type::number;
    if (std::same_as<T, std::string> || std::is_enum_v<T>) return Type::text;
    if (std::same_as<T, std::vector<std::string>>) return Type::texts;
    if (std::same_as<T, List>) return Type::list;
    if (std::same_as<T, Fields>) return Type::object;
    return std::same_as<T, Metrics> ? Type::metrics : Type::any;
  }
};

/// A field that knows its place in a run.
template <class T, Fields Run::*place>
struct RunField : Field<T> {
  using Field<T>::Field;
  using Field<T>::set;

  void set(Run& run, T value) const { set(run.*place, std::move(value)); }
  [[nodiscard]] auto of(const Run& run) const { return this->in(run.*place); }
  /// As it is stored, to tell what is missing from what is false or empty.
  [[nodiscard]] Node node(const Run& run) const { return Node{run.*place}[this->name]; }
};

template <class T>
using Parameter = RunField<T, &Run::parameters>;
template <class T>
using Detail = RunField<T, &Run::details>;

struct Kind {
  explicit Kind(std::string_view kind_name);
  ~Kind();

  [[nodiscard]] bool has(const Run& run) const { return run.kind == name; }

  std::string_view name;
  MetricSet metrics;
  Shape parameters;
  Shape details;
};

/// The details that a run of any kind may have.
struct SharedDetails {
  Shape details;
  /// The arguments that measure it again.
  Detail<std::vector<std::string>> command{details, "command"};
  /// Of a run that was read from a folder, the file that held it.
  Detail<std::string> file{details, "file"};
  /// The GNU build id of the program that was measured.
  Detail<std::string> program_id{details, "program_id"};
  Detail<bool> cut_short{details, "cut_short"};
};

const SharedDetails& shared_details();

}  // namespace weir
