#include "report/json.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/descriptor.hpp"
#include "core/printable.hpp"
#include "core/text.hpp"
#include "report/json_library.hpp"

// The library fixes the names of a stream's and a handler's functions.
// NOLINTBEGIN(readability-identifier-naming)
namespace weir::json {
namespace {

/// The library's input stream, over text or a file, which it takes a piece at a time. A zero byte
/// follows each piece, so that Peek() and Take() are small enough to be inlined in the parser.
class JsonInput {
 public:
  using Ch = char;

  explicit JsonInput(std::string_view text)
      : unread_(text), max_bytes_(text.size()), buffer_(std::min(text.size(), piece_bytes) + 1) {
    refill();
  }
  JsonInput(int descriptor, const ReadOptions& options)
      : descriptor_(descriptor), buffer_(piece_bytes + 1) {
    refill();
    if (options.may_be_large != nullptr && options.may_be_large(ahead())) {
      max_bytes_ = max_large_file_bytes;
    }
    if (struct stat file{}; ::fstat(descriptor, &file) == 0) {
      check_size(static_cast<std::uint64_t>(file.st_size));
    }
  }

  [[nodiscard]] bool at_end() const { return next_ == end_; }
  /// As much as has been read of what comes next.
  [[nodiscard]] std::string_view ahead() const { return {next_, end_}; }
  [[nodiscard]] std::size_t line() const {
    std::size_t line = 1 + lines_before_;
    const std::string_view taken{buffer_.data(), next_};
    for (std::size_t at = 0; (at = taken.find('\n', at)) != taken.npos; ++at) ++line;
    return line;
  }

  std::string take_rest() {
    std::string rest;
    for (; !at_end(); refill()) {
      rest += ahead();
      next_ += ahead().size();
      if (rest.size() <= max_extracted_bytes) continue;
      throw InputError(fmt::format("it is larger than {}, and does not begin as JSON in UTF-8 does",
                                   format_size(max_extracted_bytes)));
    }
    return rest;
  }

  /// After an item of a list, passes over the plain numbers that follow, as far as they have been
  /// read. Histograms are most of a result's bytes, and the parser is slow on them.
  void skip_numbers() {
    const auto past_digits = [](const char* at) {
      while (*at >= '0' && *at <= '9') ++at;
      return at;
    };
    while (*next_ == ',') {
      const char* const first = next_ + (next_[1] == ' ' ? 2 : 1);
      const char* last = *first == '0' ? first + 1 : past_digits(first);
      if (last == first) return;
      if (*last == '.' && past_digits(last + 1) > last + 1) last = past_digits(last + 1);
      if (*last != ',' && *last != ']') return;
      next_ = last;
    }
  }

  [[nodiscard]] char Peek() const { return *next_; }
  [[gnu::always_inline]] char Take() {
    const char byte = *next_;
    if (++next_ >= end_) refill();
    return byte;
  }
  [[nodiscard]] std::size_t Tell() const {
    return bytes_before_ + static_cast<std::size_t>(next_ - buffer_.data());
  }

  // Named by the library's in-place mode, which is off.
  static char* PutBegin() { std::abort(); }
  static void Put(char /*byte*/) { std::abort(); }
  static std::size_t PutEnd(char* /*begin*/) { std::abort(); }

 private:
  void check_size(std::uint64_t bytes) const {
    if (bytes <= max_bytes_) return;
    throw InputError(fmt::format("it is larger than the limit of {}", format_size(max_bytes_)));
  }

  [[gnu::noinline]] void refill() {
    next_ = end_;
    lines_before_ = line() - 1;
    bytes_before_ = Tell();
    next_ = end_ = buffer_.data();
    check_size(bytes_before_);
    std::size_t size = unread_.copy(buffer_.data(), piece_bytes);
    unread_.remove_prefix(size);
    if (descriptor_ >= 0) {
      const ssize_t got = TEMP_FAILURE_RETRY(::read(descriptor_, buffer_.data(), piece_bytes));
      if (got < 0) throw InputError(describe_errno("cannot read it"));
      size = static_cast<std::size_t>(got);
      // A terminal would wait for more.
      if (size == 0) descriptor_ = -1;
    }
    buffer_[size] = '\0';
    end_ += size;
  }

  static constexpr std::size_t piece_bytes = 1 << 15;

  std::string_view unread_;
  int descriptor_ = -1;
  std::uint64_t max_bytes_ = max_file_bytes;
  std::vector<char> buffer_;
  const char* next_ = buffer_.data();
  const char* end_ = next_;
  std::size_t bytes_before_ = 0;
  std::size_t lines_before_ = 0;
};

/// Builds a Value from the parser's events, so that the limits hold before memory is spent.
class ValueBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ValueBuilder> {
 public:
  ValueBuilder(JsonInput& input, const ReadOptions& options) : input_(&input), options_(&options) {}

  Value take() { return std::move(root_); }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(fmt::format("line {}: {}", input_->line(), cause));
  }

  /// Closes a document that ended early, without its last item, if the options allow that.
  bool salvage() {
    if (!in_streamed_list_ || !options_->may_end_early || !options_->may_end_early()) return false;
    skipping_ = false;
    open_.resize(std::min(open_.size(), item_depth - 1));
    while (!open_.empty()) close();
    return true;
  }

  bool Null() { return add({}); }
  bool Bool(bool value) { return add(value); }
  bool String(const char* text, std::size_t size, bool /*copy*/) {
    return add(checked_text({text, size}));
  }
  /// Converted here, since the library's own conversion is not exact.
  bool RawNumber(const char* text, std::size_t size, bool /*copy*/) {
    const std::string_view number{text, size};
    const bool has_digits = size > 0 && number.back() >= '0' && number.back() <= '9';
    if (has_digits && skipping_) {
      if (is_in_flat_list_) input_->skip_numbers();
      return add({});
    }
    if (const auto whole = parse_number<std::int64_t>(number)) return add(*whole);
    const auto real = parse_number<double>(number);
    if (!real || (!std::isfinite(*real) && (!options_->allow_non_finite || is_streaming()))) {
      refuse(fmt::format("{:.40} is not a number that JSON can hold", number));
    }
    return add(*real);
  }

  bool StartArray() { return open(false); }
  bool StartObject() { return open(true); }
  bool EndArray(std::size_t /*size*/) { return close(); }
  bool EndObject(std::size_t /*size*/) { return close(); }

  bool Key(const char* text, std::size_t size, bool /*copy*/) {
    if (skipping_) return true;
    const std::string_view name = checked_text({text, size});
    Open& object = open_.back();
    if (open_.size() == 1) in_streamed_list_ = options_->take && name == options_->streamed_list;
    if (open_.size() == item_depth && is_streaming() &&
        std::ranges::count(options_->skipped_keys, name) > 0 &&
        (options_->is_exempt == nullptr || !options_->is_exempt(object.fields))) {
      skipping_ = true;
      return true;
    }
    const std::size_t known = object.fields.size();
    if (known == max_keys) refuse(fmt::format("an object has more than {} keys", max_keys));
    object.slot = &object.fields[name];
    if (object.fields.size() == known && !options_->allow_repeated_keys)
      refuse(fmt::format("the key \"{}\" is repeated", name));
    return true;
  }

 private:
  /// The document, the streamed list, and the item.
  static constexpr std::size_t item_depth = 3;

  struct Open {
    bool is_object = false;
    List list;
    Fields fields;
    /// Where the value of the last key goes.
    Value* slot = nullptr;
  };

  [[nodiscard]] bool is_streaming() const {
    return in_streamed_list_ && open_.size() > 1 && !open_[1].is_object;
  }

  /// The library lets the escape of a lone low surrogate through.
  [[nodiscard]] std::string_view checked_text(std::string_view text) const {
    if (text.find('\xED') != std::string_view::npos && valid_utf8(text) != text) {
      refuse("a string has half of a surrogate pair");
    }
    return text;
  }

  bool add(Value value) {
    if (skipping_) {
      skipping_ = skipped_depth_ > 0;
    } else if (open_.empty()) {
      root_ = std::move(value);
    } else if (Open& parent = open_.back(); parent.is_object) {
      *parent.slot = std::move(value);
    } else if (open_.size() == item_depth - 1 && is_streaming()) {
      options_->take(value, open_.front().fields);
    } else {
      parent.list.push_back(std::move(value));
    }
    return true;
  }

  bool open(bool is_object) {
    if (open_.size() + skipped_depth_ == max_depth) {
      refuse(fmt::format("the nesting is deeper than {} levels", max_depth));
    }
    if (skipping_) {
      is_in_flat_list_ = !is_object;
      ++skipped_depth_;
    } else {
      open_.push_back({.is_object = is_object});
    }
    return true;
  }

  bool close() {
    if (skipping_) {
      is_in_flat_list_ = false;
      --skipped_depth_;
      return add({});
    }
    Open done = std::move(open_.back());
    open_.pop_back();
    return add(done.is_object ? Value{std::move(done.fields)} : Value{std::move(done.list)});
  }

  JsonInput* input_;
  const ReadOptions* options_;
  std::vector<Open> open_;
  Value root_;
  bool in_streamed_list_ = false;
  bool skipping_ = false;
  std::size_t skipped_depth_ = 0;
  /// The last bracket was the "[" of a list that is skipped.
  bool is_in_flat_list_ = false;
};

Value parse(JsonInput& input, const ReadOptions& options) {
  constexpr std::size_t quoted_bytes = 24;
  ValueBuilder builder(input, options);
  if (input.Peek() == '\xFF' || input.Peek() == '\xFE') builder.refuse("it is UTF-16, not UTF-8");
  if (input.Peek() == '\xEF') {
    input.Take();
    if (input.Take() != '\xBB' || input.Take() != '\xBF') builder.refuse("it is not JSON");
  }
  constexpr unsigned flags = rapidjson::kParseValidateEncodingFlag |
                             rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
  const rapidjson::ParseResult result = rapidjson::Reader{}.Parse<flags>(input, builder);
  if (result.IsError() && !(input.at_end() && builder.salvage())) {
    const bool is_empty = result.Code() == rapidjson::kParseErrorDocumentEmpty;
    if (input.at_end()) builder.refuse(is_empty ? "it is empty" : "the JSON ends too early");
    std::string_view cause = rapidjson::GetParseError_En(result.Code());
    cause.remove_suffix(1);  // Its full stop.
    const std::string_view stray = input.ahead().substr(0, input.ahead().find_first_of("\r\n"));
    const std::string message =
        fmt::format("line {}: bad JSON at \"{}\": {}", input.line(),
                    printable(valid_utf8(stray.substr(0, quoted_bytes))), cause);
    // A slip in editing shows at a mark of JSON's own.
    const bool is_foreign = options.extract != nullptr &&
                            (stray.find_first_of("{}[],:\"") != 0 ||
                             result.Code() == rapidjson::kParseErrorDocumentRootNotSingular);
    throw InputError(
        is_foreign
            ? message + "; if a program printed that, save its result with --out or --benchmark_out"
            : message);
  }
  if (!input.at_end()) builder.refuse("a zero byte follows the JSON");
  return builder.take();
}

}  // namespace

Value read(std::string_view text, const ReadOptions& options) {
  JsonInput input(text);
  return parse(input, options);
}

Value read_from(int descriptor, const ReadOptions& options) {
  JsonInput input(descriptor, options);
  const std::string_view start = trimmed(without_bom(input.ahead())).substr(0, 2);
  const bool is_object = start.starts_with('{') && !start.ends_with('\0');
  const bool is_whole =
      is_object && (options.needs_extract == nullptr || !options.needs_extract(input.ahead()));
  if (is_whole || options.extract == nullptr) return parse(input, options);
  return read(options.extract(input.take_rest()), options);
}

}  // namespace weir::json
// NOLINTEND(readability-identifier-naming)
