// Turns a gzipped web log into gzipped CSV, in five stages, and reports what limits it.
//
//     recompress [--compressors N] [--level L] [--out REPORT] [--lines N | LOG.gz CSV.gz]
//
// With no files it makes up a log, and throws the CSV away.

#include <unistd.h>
#include <zlib.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <weir/pipeline.hpp>

namespace {

constexpr std::size_t block_size = 256 << 10;
constexpr std::size_t depth = 4;
constexpr int gzip_format = 15 + 16;

struct Block {
  std::size_t number = 0;
  std::string bytes;
  weir::Stamp born{};
};

/// The program's own queue. It knows nothing of Weir.
class Queue {
 public:
  void push(Block block) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return blocks_.size() < depth; });
    blocks_.push_back(std::move(block));
    has_block_.notify_one();
  }
  std::optional<Block> pop() {
    std::unique_lock lock(mutex_);
    has_block_.wait(lock, [&] { return !blocks_.empty() || closed_; });
    if (blocks_.empty()) return std::nullopt;
    Block block = std::move(blocks_.front());
    blocks_.pop_front();
    has_room_.notify_one();
    return block;
  }
  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    has_block_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_block_;
  std::deque<Block> blocks_;
  bool closed_ = false;
};

void check(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "recompress: %s\n", otherwise);
  std::_Exit(2);
}

/// Runs zlib over all of `input`. Whole gzip members, one after another, are a gzip file too.
template <class Step>
std::string run_zlib(z_stream& stream, std::string& input, Step step) {
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::string output;
  do {
    output.resize(output.size() + block_size);
    stream.next_out = reinterpret_cast<Bytef*>(&output[output.size() - block_size]);
    stream.avail_out = block_size;
    const int status = step();
    check(status >= Z_OK || status == Z_BUF_ERROR, "the input is not gzip");
    output.resize(output.size() - stream.avail_out);
  } while (stream.avail_in > 0 || stream.avail_out == 0);
  return output;
}

std::string compress(std::string text, int level) {
  z_stream stream{};
  check(deflateInit2(&stream, level, Z_DEFLATED, gzip_format, 8, Z_DEFAULT_STRATEGY) == Z_OK,
        "the level must be from 0 to 9");
  std::string packed = run_zlib(stream, text, [&] { return deflate(&stream, Z_FINISH); });
  deflateEnd(&stream);
  return packed;
}

/// Takes the whole lines out of `text`. Their words become quoted fields.
std::string take_rows(std::string& text) {
  const std::size_t whole = text.rfind('\n') + 1;
  std::string rows;
  for (std::size_t at = 0; at < whole;) {
    rows += '"';
    for (; text[at] != ' ' && text[at] != '\n'; ++at)
      rows.append(text[at] == '"' ? 2 : 1, text[at]);
    rows += text[at++] == ' ' ? "\"," : "\"\n";
  }
  text.erase(0, whole);
  return rows;
}

std::FILE* make_up_log(long lines) {
  std::FILE* const file = std::tmpfile();
  check(file != nullptr, "cannot make a temporary file");
  gzFile log = gzdopen(dup(fileno(file)), "wb1");
  std::minstd_rand random;
  for (long line = 0; line < lines; ++line) {
    gzprintf(log, "%ld 198.18.%lu.%lu GET /items/%lu %d %lu\n", 1'700'000'000 + line / 50,
             random() % 4, random() % 256, random() % 5000, random() % 20 == 0 ? 404 : 200,
             random() % 90'000);
  }
  gzclose(log);
  check(std::fseek(file, 0, SEEK_SET) == 0, "cannot rewind the temporary file");
  return file;
}

void recompress(weir::Pipeline& pipeline, std::FILE* source, std::FILE* sink, int compressors,
                int level) {
  Queue raw_queue, text_queue, row_queue, packed_queue;
  const weir::Channel raw = pipeline.channel("raw", depth);
  const weir::Channel text = pipeline.channel("text", depth);
  const weir::Channel rows = pipeline.channel("rows", depth);
  const weir::Channel packed = pipeline.channel("packed", depth);
  for (const char* name : {"read", "decompress", "parse", "compress", "write"})
    pipeline.stage(name);

  const std::jthread reader([&] {
    weir::Worker worker{pipeline.stage("read")};
    const weir::Output out = worker.output(raw);
    for (std::size_t number = 0; std::feof(source) == 0; ++number) {
      const auto item = worker.item();
      Block block{number, std::string(block_size / 8, '\0'), worker.stamp()};
      const std::size_t size = std::fread(block.bytes.data(), 1, block.bytes.size(), source);
      check(std::ferror(source) == 0, "cannot read");
      block.bytes.resize(size);
      out.push([&] { raw_queue.push(std::move(block)); }, size);
    }
    raw_queue.close();
  });

  const std::jthread decompressor([&] {
    weir::Worker worker{pipeline.stage("decompress")};
    const weir::Input in = worker.input(raw);
    const weir::Output out = worker.output(text);
    z_stream stream{};
    inflateInit2(&stream, gzip_format);
    while (auto block = in.pop([&] { return raw_queue.pop(); })) {
      const auto item = worker.item();
      block->bytes = run_zlib(stream, block->bytes, [&] {
        const int status = inflate(&stream, Z_NO_FLUSH);
        return status == Z_STREAM_END ? inflateReset(&stream) : status;
      });
      out.push([&] { text_queue.push(std::move(*block)); }, block->bytes.size());
    }
    check(stream.total_in == 0, "the input is cut short");
    inflateEnd(&stream);
    text_queue.close();
  });

  const std::jthread parser([&] {
    std::string unparsed;
    weir::Worker worker{pipeline.stage("parse")};
    const weir::Input in = worker.input(text);
    const weir::Output out = worker.output(rows);
    while (auto block = in.pop([&] { return text_queue.pop(); })) {
      const auto item = worker.item();
      block->bytes = take_rows(unparsed += block->bytes);
      out.push([&] { row_queue.push(std::move(*block)); }, block->bytes.size());
    }
    check(unparsed.empty(), "the last line has no end");
    row_queue.close();
  });

  const std::jthread writer([&] {
    weir::Worker worker{pipeline.stage("write")};
    const weir::Input in = worker.input(packed);
    std::map<std::size_t, Block> early;
    std::size_t next = 0;
    while (auto block = in.pop([&] { return packed_queue.pop(); })) {
      const auto item = worker.item();
      early[block->number] = std::move(*block);
      while (const auto due = early.extract(next)) {
        const std::string& bytes = due.mapped().bytes;
        check(std::fwrite(bytes.data(), 1, bytes.size(), sink) == bytes.size(), "cannot write");
        worker.arrived(due.mapped().born);
        ++next;
      }
    }
  });

  std::vector<std::jthread> team(static_cast<std::size_t>(compressors));
  for (std::jthread& member : team) {
    member = std::jthread([&] {
      weir::Worker worker{pipeline.stage("compress")};
      const weir::Input in = worker.input(rows);
      const weir::Output out = worker.output(packed);
      while (auto block = in.pop([&] { return row_queue.pop(); })) {
        const auto item = worker.item();
        block->bytes = compress(std::move(block->bytes), level);
        out.push([&] { packed_queue.push(std::move(*block)); }, block->bytes.size());
      }
    });
  }
  team.clear();
  packed_queue.close();
}

}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, std::string> flags{
      {"--compressors", "1"}, {"--level", "6"}, {"--lines", "200000"}, {"--out", ""}};
  int next = 1;
  for (; next + 1 < argc && flags.contains(argv[next]); next += 2)
    flags[argv[next]] = argv[next + 1];
  const bool has_files = argc - next == 2 && argv[next][0] != '-';
  const int compressors = std::stoi(flags["--compressors"]);
  const int level = std::stoi(flags["--level"]);
  check((has_files || argc == next) && compressors > 0,
        "use: [--compressors N] [--level L] [--out REPORT] [--lines N | LOG.gz CSV.gz]");
  std::FILE* source =
      has_files ? std::fopen(argv[next], "rb") : make_up_log(std::stol(flags["--lines"]));
  check(source != nullptr, "cannot open the log");
  std::FILE* sink = has_files ? std::fopen(argv[next + 1], "wbx") : std::fopen("/dev/null", "wb");
  check(sink != nullptr, "cannot create the CSV, which must be a new file");

  weir::Pipeline pipeline{
      "recompress",
      {.configuration = {{"compressors", compressors}, {"level", level}}, .file = flags["--out"]}};
  recompress(pipeline, source, sink, compressors, level);
  check(std::fclose(sink) == 0, "cannot write");
  std::fclose(source);
  pipeline.finish();
} catch (const std::exception& error) {
  check(false, error.what());
}
