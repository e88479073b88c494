#include "compress/compressing_sink.hpp"

#include <mutex>
#include <thread>

#include "compress/encoder.hpp"
#include "compress/reading.hpp"
#include "support/error_text.hpp"

namespace {

using namespace vastsort;

/// It reads the bytes as late as it may.
class StringSink : public Sink {
 public:
  Deferred append(ConstBytes bytes) override {
    const std::lock_guard lock(mutex_);
    const std::size_t at = text.size();
    text.resize(at + bytes.size());
    return [this, at, bytes] {
      if (at + bytes.size() > room) throw Error("the disk is full");
      const std::lock_guard copying(mutex_);
      copy_bytes(bytes, reinterpret_cast<std::byte*>(text.data() + at));
    };
  }

  std::string text;
  std::size_t room = SIZE_MAX;

 private:
  std::mutex mutex_;
};

/// Appends pieces of up to `longest` bytes as a pipeline does. Returns how many threads met an error.
unsigned append_all(Sink& sink, const std::string& text, std::size_t longest, unsigned thread_count) {
  std::mutex serial;
  std::mt19937 random(longest);
  ConstBytes left = view_of(text);
  std::atomic<unsigned> errors = 0;
  const auto work = [&] {
    for (std::unique_lock lock(serial); !left.empty(); lock.lock()) {
      const std::size_t size = std::min(left.size(), random() % (longest + 1));
      const Deferred rest = sink.append(left.first(size));
      left = left.subspan(size);
      lock.unlock();
      try {
        rest();
      } catch (const Error&) {
        ++errors;
        return;
      }
    }
  };
  std::vector<std::thread> threads(thread_count);
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
  return errors;
}

std::string compressed(Compression compression, const std::string& text, std::size_t longest = mib,
                       unsigned threads = 2, std::uint64_t memory = 256 * mib) {
  StringSink output;
  CompressingSink sink(output, compression, memory);
  CHECK(append_all(sink, text, longest, threads) == 0);
  sink.finish();
  return output.text;
}

}  // namespace

TEST_CASE("codecs are chosen by an option or by a name") {
  CHECK(parse_compression("zstd:19") == Compression{Codec::zstd, 19});
  CHECK(parse_compression("none") == Compression{});
  CHECK(parse_compression("gzip") == compression_for_name("a.bed.gz"));
  CHECK(parse_compression("gzip") == compression_for_name("a.bgz"));
  CHECK(parse_compression("zstd") == compression_for_name("a.gz.zst"));
  CHECK(parse_compression("xz") == compression_for_name("a.xz"));
  CHECK(compression_for_name("a.gz/bgz") == Compression{});
  CHECK(without_codec_suffix("a.csv.zst") == "a.csv");
  CHECK(without_codec_suffix("a.csv") == "a.csv");
  for (const char* text : {"", "lz4", "gz", ":1", "gzip\n"}) {
    check_error("gzip, zstd, xz or none", [&] { parse_compression(text); });
  }
  for (const char* text : {"gzip:", "gzip:0", "gzip:13", "zstd:23", "xz:-1", "xz:6e", "xz:99999999999"}) {
    check_error("takes a level from", [&] { parse_compression(text); });
  }
  check_error("takes no level", [] { parse_compression("none:1"); });
}

TEST_CASE("the programs read the output, whose bytes depend on nothing but the data") {
  for (const std::string name : {"gzip", "zstd", "xz"}) {
    CAPTURE(name);
    const Compression compression = parse_compression(name);
    const std::size_t block = CompressingSink::block_bytes(compression);
    const std::string text = some_text(block + 1000) + some_noise(2 * block) + std::string(5 * block, 0);
    for (const std::size_t size : {std::size_t{0}, std::size_t{1}, block}) {
      const std::string start = text.substr(0, size);
      CHECK((run_program(name + " -d", compressed(compression, start)) == start));
    }
    const std::string packed = compressed(compression, text);
    CHECK((run_program(name + " -d", packed) == text));
    CHECK((decompressed(compression.codec, packed) == text));
    CHECK((compressed(compression, text, 3000, 8, 0) == packed));
    CHECK((compressed(compression, text, 5 * block, 16) == packed));
    CHECK(CompressingSink::memory_per_compressor(compression) < 8 * mib);
  }
}

TEST_CASE("the output has the structure that other programs use") {
  std::string text = some_text(1'200'000);
  text.resize(text.rfind('\n') + 1);
  const std::string gzip = compressed(parse_compression("gzip"), text);
  CHECK((run_program("mv in a.gz && bgzip -t a.gz && tabix -p bed a.gz && tabix a.gz chr1", gzip) == text));
  CHECK(gzip.ends_with(run_program("bgzip", "")));

  const std::string frames = run_program("zstd -lv in", compressed(parse_compression("zstd"), text));
  for (const std::string& words :
       {std::string("Frames: 3"), std::to_string(text.size()), std::string("XXH64")}) {
    CHECK(frames.find(words) != std::string::npos);
  }
  const std::string xz = compressed(parse_compression("xz"), text);
  CHECK(run_program("xz --robot -lvv in | grep -c '^block.*\tcu\t'", xz) == "2\n");
}

TEST_CASE("a higher level is smaller") {
  const std::string text = some_text(100'000);
  for (const std::string name : {"gzip", "zstd", "xz"}) {
    const std::string packed = compressed(parse_compression(name + (name == "zstd" ? ":19" : ":9")), text);
    CHECK(packed.size() < compressed(parse_compression(name), text).size());
    CHECK((run_program(name + " -d", packed) == text));
  }
}

TEST_CASE("at every level, a compressor keeps to the memory that it states") {
  for (const auto& [make, highest] : {std::pair{&make_gzip_encoder, 12}, std::pair{&make_zstd_encoder, 22}}) {
    for (int level = 1; level <= highest; ++level) {
      const auto encoder = make(level);
      const EncoderSizes sizes = encoder->sizes();
      const std::vector<std::byte> zeros(sizes.block);
      std::vector<std::byte> room(sizes.bound);
      const std::size_t before = allocated_bytes();
      const auto compressor = encoder->make_compressor();
      compressor->compress(zeros, room);
      CAPTURE(highest, level);
      CHECK(allocated_bytes() - before <= sizes.memory);
    }
  }
}

TEST_CASE("the appends' work may run in any order on one thread") {
  const std::string text = some_text(4 * mib);
  const Compression compression = parse_compression("zstd");
  StringSink output;
  CompressingSink sink(output, compression, 0);
  std::vector<Deferred> work;
  for (std::size_t at = 0; at < text.size(); at += mib / 8) {
    work.push_back(sink.append(view_of(text).subspan(at, mib / 8)));
  }
  std::shuffle(work.begin(), work.end(), std::mt19937(1));
  for (const Deferred& each : work) each();
  sink.finish();
  CHECK((output.text == compressed(compression, text)));
}

TEST_CASE("a failed write stops every thread, and the sink can then start again") {
  const std::string text = some_text(6 * mib);
  for (const std::string name : {"gzip", "zstd", "xz"}) {
    StringSink output;
    output.room = 1000;
    CompressingSink sink(output, parse_compression(name), 0);
    CHECK(append_all(sink, text, 300'000, 8) != 0);
    check_error("the disk is full", [&] { sink.finish(); });
    output.text.clear();
    sink.restart();
    append_all(sink, "a\n", 2, 1);
    sink.finish();
    CHECK(output.text == compressed(parse_compression(name), "a\n"));
  }
}
