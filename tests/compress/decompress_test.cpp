#include <array>

#include "compress/reading.hpp"
#include "support/error_text.hpp"

namespace {

using namespace vastsort;
using namespace std::string_literals;

struct Packer {
  Codec codec;
  std::string command;
};

const std::array<Packer, 6> packers{{
    {Codec::gzip, "gzip -1 -c in"},
    {Codec::gzip, "bgzip -l1"},
    {Codec::zstd, "zstd -1 -c in"},
    {Codec::zstd, "cat | zstd -1"},  // It states no size.
    {Codec::xz, "xz -0 -T1"},
    {Codec::xz, "xz -0 -T2 --block-size=100000"},
}};

const std::array<Reading, 3> ways_for_small_files{{
    {.buffer = 1, .threads = 0, .drip = 1, .can_poll = false},
    {.buffer = 4096, .threads = 0},
    {.buffer = 4096, .ahead = 256 << 10},
}};

void check_small_file(Codec codec, const std::string& packed, const std::string& text) {
  for (const Reading& way : ways_for_small_files) CHECK(decompressed(codec, packed, way) == text);
}

void check_refused(Codec codec, const std::string& packed, const std::string& words) {
  for (const Reading& way : ways_for_small_files)
    check_error(words, [&] { decompressed(codec, packed, way); });
}

std::uint64_t memory_asked_for(Codec codec, const std::string& packed, const Reading& way) {
  try {
    decompressed(codec, packed, way);
  } catch (const WindowTooLarge& error) {
    CHECK_THAT(error.what(), Catch::Matchers::StartsWith("decompressing 'in' takes"));
    return error.needed();
  }
  return 0;
}

}  // namespace

TEST_CASE("members, frames and streams are read whole, in every way") {
  const std::array parts{some_text(700'001), ""s, some_noise(150'000), "x"s, std::string(3 * mib, 0)};
  for (const auto& [codec, command] : packers) {
    std::string packed;
    std::string text;
    for (const std::string& part : parts) {
      packed += run_program(command, part);
      text += part;
    }
    packed += packed;
    text += text;
    for (const Reading& way : std::initializer_list<Reading>{
             {},
             {.buffer = 5 * mib, .threads = 16, .ahead = usual_decode_ahead},
             {.buffer = 1000, .threads = 1, .ahead = 300'000},
             {.buffer = 200'000, .threads = 0, .memory = 2 * mib},
             {.buffer = 70'000, .memory = 2 * mib, .drip = 5000},
             {.drip = 65536, .can_poll = false},
         }) {
      CAPTURE(command, way.buffer, way.drip);
      CHECK((decompressed(codec, packed, way) == text));
    }
  }
}

TEST_CASE("thousands of short frames come in order") {
  for (const auto& [codec, command] : packers) {
    const std::string first = some_text(3000);
    const std::string pair = run_program(command, first) + run_program(command, "second\n");
    std::string packed;
    std::string text;
    for (int i = 0; i < 1000; ++i) {
      packed += pair;
      text += first + "second\n";
    }
    CAPTURE(command);
    CHECK((decompressed(codec, packed, {.threads = 8}) == text));
  }
}

TEST_CASE("every cut of a file is an error, and so is every flipped bit that matters") {
  const std::string text = some_text(300);
  for (const auto& [codec, command] : packers) {
    const std::string packed = run_program(command, text);
    check_small_file(codec, packed, text);
    check_small_file(codec, run_program(command, ""), "");
    for (std::size_t at = 0; at < packed.size(); ++at) {
      CAPTURE(command, at);
      check_refused(codec, packed.substr(0, at), "'in' is truncated");
      if (at % 7 == 1) check_refused(codec, packed + packed.substr(0, at), "'in' is truncated");
      std::string flipped = packed;
      flipped[at] ^= 1 << at % 8;
      for (const Reading& way : ways_for_small_files) {
        try {
          const std::string got = decompressed(codec, flipped, way);
          CHECK(got == text);
        } catch (const Error& error) {
          CHECK(std::string(error.what()).find("'in'") != std::string::npos);
        }
      }
    }
    check_refused(codec, packed + "and then a line of other text\n", "'in' is damaged");
    check_refused(codec, packed + "\n", "'in' is ");
  }
}

TEST_CASE("after an error, a stream never reports its end") {
  for (const auto& [codec, command] : packers) {
    FakeInput input{run_program(command, some_text(400'000))};
    input.bytes.pop_back();
    const auto stream = open_fake(codec, input, {});
    for (int i = 0; i < 2; ++i) check_error("'in' is truncated", [&] { read_to_end(*stream, 1000); });
  }
}

TEST_CASE("what the formats allow between and after frames is passed over") {
  const std::string gzip = run_program("gzip", "a\n");
  check_small_file(Codec::gzip, gzip + std::string(1000, 0), "a\n");
  check_refused(Codec::gzip, gzip + std::string(1000, 0) + "x", "other bytes follow");

  // An extra field, a name, a comment and the header's checksum, which is cut from gzip's checksum of it.
  std::string header = "\x1f\x8b\x08\x1e\0\0\0\0\0\x03\x0c\0AB\x08\0abcdefgha name\0a comment\0"s;
  const std::string packed_header = run_program("gzip", header);
  const std::string full = header + packed_header.substr(packed_header.size() - 8, 2) + gzip.substr(10);
  REQUIRE(run_program("gzip -d", full) == "a\n");
  check_small_file(Codec::gzip, full + full, "a\na\n");
  for (std::size_t drip = 2; drip < full.size(); ++drip) {
    CHECK(decompressed(Codec::gzip, full + full, {.buffer = 9, .threads = 0, .drip = drip}) == "a\na\n");
  }

  const std::string zstd = run_program("zstd", "a\n");
  const std::string skippable = "\x53\x2a\x4d\x18\x03\0\0\0xyz"s;
  check_small_file(Codec::zstd, skippable + zstd + skippable + zstd + skippable, "a\na\n");
  check_refused(Codec::zstd, zstd + skippable.substr(0, 10), "is truncated");
  const std::string long_text = some_text(5 * mib);
  CHECK(
      (decompressed(Codec::zstd, run_program("pzstd -1 -p2", long_text), {.ahead = 16 * mib}) == long_text));

  const std::string xz = run_program("xz", "a\n");
  check_small_file(Codec::xz, xz + std::string(8, 0) + xz + std::string(4, 0), "a\na\n");
}

TEST_CASE("BGZF without its end marker is truncated, and may be mixed with other members") {
  const std::string text = some_text(200'000);
  const std::string blocks = run_program("bgzip", text);
  const std::string member = run_program("gzip", "a\n");
  const std::string cut = blocks.substr(0, blocks.size() - 28);
  for (const std::string& packed : {cut, blocks + cut, member + cut}) {
    check_refused(Codec::gzip, packed, "lacks the marker");
    check_error("lacks the marker", [&] { decompressed(Codec::gzip, packed); });
  }
  CHECK((decompressed(Codec::gzip, member + blocks + member) == "a\n" + text + "a\n"));
  CHECK((decompressed(Codec::gzip, blocks + member + blocks) == text + "a\n" + text));
}

TEST_CASE("BGZF is decoded by the fills, unless too many of them are outstanding") {
  const std::string text = some_noise(8 * mib);
  FakeInput input{run_program("bgzip -l1", text)};
  std::string buffer(text.size(), 0);
  const auto stream = open_fake(Codec::gzip, input, {.memory = 2 * mib});
  std::vector<Deferred> fills;
  const std::size_t before = allocated_bytes();
  for (std::size_t at = 0; at < text.size(); at += mib) {
    fills.push_back(stream->claim(std::as_writable_bytes(std::span(buffer)).subspan(at, mib), mib).fill);
  }
  CHECK(allocated_bytes() <= before + 2 * mib);
  CHECK(buffer.substr(0, 100) == std::string(100, 0));
  for (const Deferred& fill : fills) fill();
  CHECK((buffer == text));
}

TEST_CASE("a window that is too large is refused with a memory that is enough") {
  const std::string text = some_text(300'000);
  for (const auto& [codec, small, large, window] : {
           std::tuple{Codec::zstd, "zstd -1", "cat | zstd -1 --long=26", 64 * mib},
           std::tuple{Codec::zstd, "zstd -1", "cat | zstd -1 --long=31", 2048 * mib},
           std::tuple{Codec::xz, "xz -0", "xz --lzma2=preset=0,dict=16MiB", 16 * mib},
       }) {
    const std::string wide = run_program(large, text);
    const std::uint64_t least = decoder_needs(codec, view_of(wide), 2).least_memory;
    CAPTURE(large);
    CHECK((decompressed(codec, wide, {.memory = least}) == text));
    const std::string late = run_program(small, text) + wide;
    for (const unsigned threads : {0, 4}) {
      const std::uint64_t needed = memory_asked_for(codec, late, {.threads = threads, .memory = 8 * mib});
      CHECK(needed > window);
      CHECK(needed < window + window / 8);
      CHECK((decompressed(codec, late, {.threads = threads, .memory = needed}) == text + text));
    }
  }
}

TEST_CASE("the first bytes tell the least memory, and the size if they state it") {
  const std::string text = some_text(50'000);
  std::vector<std::optional<std::uint64_t>> sizes;
  for (const auto& [codec, command] : packers) {
    const std::string packed = run_program(command, text);
    const DecoderNeeds needs = decoder_needs(codec, view_of(packed).first(decoder_needs_bytes), 4);
    sizes.push_back(needs.stated_size);
    CAPTURE(command);
    CHECK(needs.least_memory < 2 * mib);
    CHECK(needs.useful_memory > needs.least_memory + usual_decode_ahead);
    CHECK(memory_asked_for(codec, packed, {.memory = needs.least_memory - 1}) >= needs.least_memory);
    CHECK(memory_asked_for(codec, packed, {.memory = 0}) >= needs.least_memory);

    FakeInput input{packed};
    std::byte first{};
    const std::size_t before = allocated_bytes();
    const auto stream = open_fake(codec, input, {.memory = needs.least_memory});
    stream->claim({&first, 1}, 1).fill();
    CHECK(allocated_bytes() <= before + needs.least_memory);
    CHECK((static_cast<char>(first) + read_to_end(*stream, 1000) == text));
  }
  CHECK(sizes == decltype(sizes){{}, {}, text.size(), {}, {}, text.size()});
}

TEST_CASE("a pipe that stalls gives all that has arrived, and is not waited for") {
  const std::string text = some_text(250'000);
  for (const auto& [codec, command] : packers) {
    const std::string packed = run_program(command, text);
    for (const Reading& way : {Reading{}, Reading{.can_poll = false}, Reading{.threads = 0}}) {
      FakeInput input{packed + packed, 10'000, packed.size() + 5};
      const auto stream = open_fake(codec, input, way);
      std::string got;
      std::string buffer(mib, 0);
      while (got.size() < text.size()) {
        const ByteClaim claim = stream->claim(std::as_writable_bytes(std::span(buffer)), 1);
        REQUIRE(claim.size != 0);
        claim.fill();
        got.append(buffer, 0, claim.size);
      }
      CAPTURE(command, way.threads, way.can_poll);
      CHECK((got == text));
      input.sent = SIZE_MAX;
      CHECK((read_to_end(*stream, mib) == text));
    }
  }
}

TEST_CASE("a stream reads a bounded amount ahead, and can be dropped at any point") {
  const std::string text = some_noise(400'000);
  for (const auto& [codec, command] : packers) {
    const std::string frame = run_program(command, text);
    FakeInput input;
    for (int i = 0; i < 40; ++i) input.bytes += frame;
    std::vector<std::byte> buffer(mib);
    for (const std::size_t wanted : {std::size_t{0}, std::size_t{1}, mib}) {
      input.taken = 0;
      const auto stream = open_fake(codec, input, {.memory = 6 * mib});
      if (wanted != 0) CHECK(stream->claim(Bytes(buffer).first(wanted), wanted).size == wanted);
      CHECK(input.taken <= wanted + 6 * mib);
    }
  }
}
