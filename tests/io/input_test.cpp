#include "input/input.hpp"

#include <sys/resource.h>

#include <numeric>
#include <random>
#include <thread>

#include "support/error_text.hpp"
#include "support/npy_bytes.hpp"
#include "support/scratch_files.hpp"

using namespace vastsort;
using namespace std::string_literals;

namespace {

using Paths = std::vector<std::string>;

/// Makes every claim before it fills any, and fills them last to first.
std::string read_all(Source& source, std::size_t buffer_size = 1000) {
  std::vector<std::string> buffers;
  std::vector<Deferred> fills;
  const std::size_t size = source.record_size();
  for (bool was_full = true; !source.at_end();) {
    REQUIRE(was_full);
    // Never so short as to live inside the string object, which moves.
    std::string& buffer = buffers.emplace_back(std::max<std::size_t>(buffer_size, 64), '\0');
    const Claim claim = source.claim(std::as_writable_bytes(std::span(buffer).first(buffer_size)));
    was_full = claim.records == buffer_size / size;
    buffer.resize(claim.records * size);
    fills.push_back(claim.fill);
  }
  for (auto fill = fills.rbegin(); fill != fills.rend(); ++fill) (*fill)();
  std::string all;
  for (const std::string& buffer : buffers) all += buffer;
  return all;
}

std::unique_ptr<Spool> make_spool() {
  static TempSpace space({"/tmp"}, {}, 1);
  return std::make_unique<Spool>(space);
}

std::string read_all(const Paths& paths, const Options& options, std::size_t buffer_size = 1000) {
  return read_all(*InputSet(paths, options, make_spool).open_all(), buffer_size);
}

void refused(const std::string& words, const Paths& paths, const Options& options = {}) {
  check_error(words, [&] { read_all(paths, options); });
}

std::string random_bytes(std::size_t size, std::mt19937& random) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

class StandardInput {
 public:
  explicit StandardInput(const std::string& path) { ::dup2(File::open_for_reading(path).descriptor(), 0); }
  ~StandardInput() { ::dup2(saved_.descriptor(), 0); }

 private:
  File saved_{::dup(0), ""};
};

}  // namespace

TEST_CASE("files and pipes join into one stream") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    ScratchFiles scratch;
    Options options{.record_size = 1 + random() % 9, .header = random() % 2 * (random() % 9)};
    options.first_header = options.header > 0;
    Paths paths;
    std::string expected;
    std::string first_header;
    for (int i = 0; i <= trial % 4; ++i) {
      const std::string header = random_bytes(options.header, random);
      const std::string records =
          random_bytes(options.record_size * (random() % 3) * (random() % 20), random);
      paths.push_back(random() % 2 == 0 ? scratch.pipe(header + records)
                                        : scratch.file(std::to_string(i), header + records));
      expected += records;
      if (i == 0) first_header = header;
    }
    InputSet inputs(paths, options, {});
    REQUIRE(inputs.format().header == first_header);
    REQUIRE(read_all(*inputs.open_all(), options.record_size + random() % 50) == expected);
  }
}

TEST_CASE("regular files open by range and one at a time") {
  const ScratchFiles scratch;
  InputSet inputs({scratch.file("a", "aabb"), scratch.file("b", ""), scratch.file("c", "ccddee")},
                  {.type = "u16"}, {});
  REQUIRE(inputs.is_rereadable());
  CHECK(inputs.open_all()->records() == 5);
  CHECK(read_all(*inputs.open_one(2)) == "ccddee");
  for (std::size_t first = 0; first <= 5; ++first) {
    for (std::size_t count = 0; first + count <= 5; ++count) {
      CHECK(read_all(*inputs.open_range(first, count), 4) == "aabbccddee"s.substr(2 * first, 2 * count));
    }
  }
}

TEST_CASE("more inputs than descriptors are read side by side") {
  const ScratchFiles scratch;
  Paths paths;
  for (std::uint32_t i = 0; i < 300; ++i)
    paths.push_back(scratch.file(std::to_string(i), bytes_of<std::uint32_t>({i, i})));
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const rlimit low{40, before.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &low);
  std::vector<std::uint32_t> seen(2 * paths.size());
  {
    InputSet inputs(paths, {.type = "u32"}, {});
    std::vector<std::unique_ptr<Source>> sources;
    for (std::size_t i = 0; i < paths.size(); ++i) sources.push_back(inputs.open_one(i));
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < seen.size(); ++i) {
      const Claim claim = sources[i % paths.size()]->claim(std::as_writable_bytes(std::span(&seen[i], 1)));
      threads.emplace_back(claim.fill);
      if (threads.size() == 50) threads.clear();
    }
  }
  ::setrlimit(RLIMIT_NOFILE, &before);
  std::vector<std::uint32_t> expected(seen.size());
  std::iota(expected.begin(), expected.begin() + 300, 0);
  std::iota(expected.begin() + 300, expected.end(), 0);
  CHECK(seen == expected);
}

TEST_CASE("standard input is read once, from its offset to its end") {
  ScratchFiles scratch;
  const Options options{.type = "u16"};
  for (const char* name : {"-", "/dev/stdin"}) {
    const StandardInput redirected(scratch.file("in", "xaabb"));
    ::lseek(0, 1, SEEK_SET);
    CHECK(read_all({name, scratch.file("other", "cc"), "-"}, options) == "aabbcc");
    CHECK(::lseek(0, 0, SEEK_CUR) == 5);
  }
  const StandardInput piped(scratch.pipe(npy_start("'<u2'", "(2,)") + "aabb"));
  CHECK(read_all({"-", "-"}, {}) == "aabb");
}

TEST_CASE("one writer may open the FIFOs of a merge in any order") {
  const ScratchFiles scratch;
  const Paths paths{scratch.path("a"), scratch.path("b")};
  for (const std::string& path : paths) REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  const std::jthread writer([&] {
    std::ofstream second(paths[1]);
    std::ofstream(paths[0]) << "first!";
    second << "second";
  });
  InputSet inputs(paths, {.type = "u16", .merge = true}, {});
  CHECK_FALSE(inputs.is_rereadable());
  CHECK(read_all(*inputs.open_one(1)) == "second");
  CHECK(read_all(*inputs.open_one(0)) == "first!");
  refused("cannot be read twice", {paths[0], paths[0]}, {.type = "u16"});
}

TEST_CASE("files whose size is untrue are read to their end") {
  CHECK(read_all({"/proc/sys/kernel/ostype", "/dev/null"}, {.type = "uint8"}) == "Linux\n");
}

TEST_CASE("Fortran order gives the rows of C order") {
  for (const std::uint32_t rows : {0, 1, 7, 17'000}) {
    ScratchFiles scratch;
    std::vector<std::uint32_t> by_row(rows * 6);
    std::iota(by_row.begin(), by_row.end(), 0);
    std::vector<std::uint32_t> by_column;
    for (std::uint32_t k = 0; k < 3; ++k) {
      for (std::uint32_t j = 0; j < 2; ++j) {
        for (std::uint32_t i = 0; i < rows; ++i) by_column.push_back(i * 6 + j * 3 + k);
      }
    }
    const std::string shape = "(" + std::to_string(rows) + ", 2, 3)";
    const std::string fortran = npy_start("'<u4'", shape, true) + bytes_of(by_column);
    const std::string plain = bytes_of(by_row);
    for (const std::size_t buffer_size : {100, 1 << 20}) {
      const Paths paths{scratch.file("f", fortran), scratch.pipe(fortran),
                        scratch.file("c", npy_start("'<u4'", shape) + plain)};
      CHECK((read_all(paths, {}, buffer_size) == std::string(plain).append(plain).append(plain)));
    }
  }
}

TEST_CASE("wrong lengths are errors in files and pipes alike") {
  ScratchFiles scratch;
  const Options counted{.type = "u16", .header = 1, .header_count = "0:int8"};
  const auto refused_both_ways = [&](const std::string& words, const std::string& bytes,
                                     const Options& options) {
    refused(words, {scratch.file("in", bytes)}, options);
    refused(words, {scratch.pipe(bytes)}, options);
  };
  refused_both_ways("partial record", "abcdefg", {.type = "u32"});
  refused_both_ways("fewer than its 1-byte --header", "", counted);
  refused_both_ways("truncated", "\2aab", counted);
  refused_both_ways("left over", "\1aab", counted);
  refused_both_ways("left over", "\0a"s, counted);
  refused_both_ways("negative", "\xFF", counted);
  for (const bool fortran : {false, true}) {
    refused_both_ways("truncated", npy_start("'|u1'", "(2, 2)", fortran) + "ab", {});
    refused_both_ways("truncated", npy_start("'<u8'", "(2305843009213693952, 2)", fortran), {});
    refused_both_ways("left over", npy_start("'|u1'", "(2, 2)", fortran) + "abcdef", {});
    refused_both_ways("left over", npy_start("'|u1'", "(500, 2)", fortran) + std::string(1001, 'a'), {});
  }
  refused("/a' ends in a partial", {scratch.file("a", "123456"), scratch.file("b", "78")}, {.type = "u32"});
}

TEST_CASE("inputs that cannot be used are named") {
  ScratchFiles scratch;
  const Options bytes{.type = "uint8"};
  const std::string npy = scratch.file("a.npy", npy_start("'|u1'", "(1,)") + "x");
  refused("No such file", {scratch.path("absent")}, bytes);
  refused("Is a directory", {scratch.path("")}, bytes);
  refused("--type", {scratch.file("raw", "x")});
  refused("cannot be mixed", {npy, scratch.pipe("x")});
  refused("cannot be mixed", {scratch.path("raw"), npy}, bytes);
  refused("same dtype", {npy, scratch.file("b.npy", npy_start("'|i1'", "(1,)") + "x")});
  refused("same dtype", {npy, scratch.file("b.npy", npy_start("'|u1'", "(1, 1)") + "x")});
  refused("has no .npy header", {scratch.path("raw")}, {.from = Format::npy});
  refused("--from raw", {scratch.file("lookalike", "\x93NUMPYxx")}, bytes);
  refused("zstd -dc", {scratch.file("dump.ZST", "x")}, bytes);
  refused("unzip -p", {scratch.file("arrays.npz", "PK")});
  CHECK(read_all({scratch.path("lookalike"), scratch.path("dump.ZST")},
                 {.type = "uint8", .from = Format::raw}) == "\x93NUMPYxxx");
}

TEST_CASE("a file that changes under the reader is an error") {
  const ScratchFiles scratch;
  InputSet inputs({scratch.file("in", "abcd")}, {.type = "u16"}, {});
  scratch.file("in", "ab");
  check_error("shrank", [&] { read_all(*inputs.open_all()); });
  std::filesystem::rename(scratch.file("new", "wxyz"), scratch.path("in"));
  check_error("replaced", [&] { read_all(*inputs.open_all()); });
}

TEST_CASE("a default type serves raw input only") {
  const ScratchFiles scratch;
  CHECK(InputSet({scratch.file("raw", "12345678")}, {}, {}, "u64").format().layout.record_size == 8);
  CHECK(InputSet({scratch.file("npy", npy_start("'<i2'", "(0,)"))}, {}, {}, "u64")
            .format()
            .layout.record_size == 2);
}
