#include <sys/resource.h>

#include <numeric>
#include <random>
#include <thread>

#include "input/reading.hpp"
#include "support/error_text.hpp"
#include "support/npy_bytes.hpp"
#include "support/scratch_files.hpp"

using namespace vastsort;
using namespace std::string_literals;

namespace {

/// All claims but the last must be full, and each must know its weight.
std::string read_all(Source& source, std::size_t capacity = 1000) {
  std::string all;
  bool was_full = true;
  read_claims(source, capacity, 50, [&](const Claim& claim, const Records& records) {
    REQUIRE((was_full && claim.weight == records.weight()));
    was_full = records.count() == capacity / records.stride();
    all += text_of(records.bytes());
  });
  return all;
}

std::string read_all(const Paths& paths, const Options& options, std::size_t capacity = 1000) {
  return read_all(*Inputs(paths, options)->open_all(), capacity);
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
    Inputs inputs(paths, options);
    REQUIRE(inputs->format().header == first_header);
    REQUIRE(read_all(*inputs->open_all(), options.record_size + random() % 50) == expected);
  }
}

TEST_CASE("regular files open by range and one at a time") {
  const ScratchFiles scratch;
  Inputs inputs({scratch.file("a", "aabb"), scratch.file("b", ""), scratch.file("c", "ccddee")},
                {.type = "u16"});
  REQUIRE(inputs->is_rereadable());
  CHECK(inputs->total_size().records == 5);
  CHECK(read_all(*inputs->open_one(2)) == "ccddee");
  for (std::size_t first = 0; first <= 5; ++first) {
    for (std::size_t count = 0; first + count <= 5; ++count) {
      CHECK(read_all(*inputs->open_range(first, count), 4) == "aabbccddee"s.substr(2 * first, 2 * count));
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
    Inputs inputs(paths, {.type = "u32"});
    std::vector<std::unique_ptr<Source>> sources;
    for (std::size_t i = 0; i < paths.size(); ++i) sources.push_back(inputs->open_one(i));
    std::deque<RecordBuffer> buffers;
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < seen.size(); ++i) {
      RecordBuffer& buffer = buffers.emplace_back(std::as_writable_bytes(std::span(&seen[i], 1)));
      threads.emplace_back(sources[i % paths.size()]->claim(buffer).finish);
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
  Inputs inputs(paths, {.type = "u16", .merge = true});
  CHECK_FALSE(inputs->is_rereadable());
  CHECK(read_all(*inputs->open_one(1)) == "second");
  CHECK(read_all(*inputs->open_one(0)) == "first!");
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
  refused("--type", {scratch.file("raw", "x\0"s)});
  refused("cannot be mixed", {npy, scratch.pipe("x")});
  refused("cannot be mixed", {scratch.path("raw"), npy}, bytes);
  refused("same dtype", {npy, scratch.file("b.npy", npy_start("'|i1'", "(1,)") + "x")});
  refused("same dtype", {npy, scratch.file("b.npy", npy_start("'|u1'", "(1, 1)") + "x")});
  refused("has no .npy header", {scratch.path("raw")}, {.from = Format::npy});
  refused("--from raw", {scratch.file("lookalike", "\x93NUMPYxx")}, bytes);
  refused("named as compressed", {scratch.file("dump.ZST", "x")}, bytes);
  refused("unzip -p", {scratch.file("arrays.npz", "PK")});
  CHECK(read_all({scratch.path("lookalike"), scratch.path("dump.ZST")},
                 {.type = "uint8", .from = Format::raw}) == "\x93NUMPYxxx");
}

TEST_CASE("a file that changes under the reader is an error") {
  const ScratchFiles scratch;
  Inputs inputs({scratch.file("in", "abcd")}, {.type = "u16"});
  scratch.file("in", "ab");
  check_error("shrank", [&] { read_all(*inputs->open_all()); });
  std::filesystem::rename(scratch.file("new", "wxyz"), scratch.path("in"));
  check_error("replaced", [&] { read_all(*inputs->open_all()); });
}

TEST_CASE("a default type serves raw input only") {
  const ScratchFiles scratch;
  const auto record_size = [](const std::string& path) {
    return Inputs({path}, {}, {}, {.raw_type = "u64"})->format().layout.record_size;
  };
  CHECK(record_size(scratch.file("raw", "12345678")) == 8);
  CHECK(record_size(scratch.file("npy", npy_start("'<i2'", "(0,)"))) == 2);
}

TEST_CASE("wide rows in Fortran order are read in bands, whatever the budget") {
  constexpr std::uint32_t rows = 1500;
  constexpr std::uint32_t columns = 70;
  std::vector<std::uint32_t> by_row(std::size_t{rows} * columns);
  std::iota(by_row.begin(), by_row.end(), 0);
  std::vector<std::uint32_t> by_column;
  for (std::uint32_t at = 0; at < by_row.size(); ++at) by_column.push_back(at % rows * columns + at / rows);
  const ScratchFiles scratch;
  const Paths paths{scratch.file("f", npy_start("'<u4'", "(1500, 70)", true) + bytes_of(by_column))};
  for (const std::uint64_t budget : {1 << 20, 1 << 28}) {
    Inputs inputs(paths, {}, {.budget = budget});
    CHECK((read_all(*inputs->open_all(), 3000) == bytes_of(by_row)));
    CHECK((read_all(*inputs->open_range(7, 1100), 300) == bytes_of(by_row).substr(7 * 280, 1100 * 280)));
  }
}

TEST_CASE("a file that outgrows the page cache is read round it") {
  const ScratchFiles scratch;
  std::vector<std::uint32_t> values(3 << 20);
  std::iota(values.begin(), values.end(), 0);
  const std::string records = bytes_of(values);
  const std::string path = scratch.file("in", "head" + records);
  const File file = File::open_for_reading(path);
  ::fdatasync(file.descriptor());
  ::posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  Inputs inputs({path, path}, {.record_size = 12, .header = 4}, {.memory = 1 << 20});
  CHECK(inputs.budget.available() >= inputs.budget.total() / 8 * 7);
  CHECK((read_all(*inputs->open_all(), 100'000) == records + records));
}

TEST_CASE("bytes after the records are a trailer if that is asked for") {
  ScratchFiles scratch;
  const std::string bytes = "\3\2xaabbtail";
  Options options{.type = "u16", .header_count = "1:uint8", .header_length = "0:uint8"};
  refused("--trailer", {scratch.file("in", bytes)}, options);
  refused("--trailer", {scratch.pipe(bytes)}, options);
  options.trailer = true;
  for (const std::string& path : {scratch.path("in"), scratch.pipe(bytes)}) {
    Inputs inputs({path}, options);
    CHECK(inputs->format().header == "\3\2x");
    CHECK(read_all(*inputs->open_all()) == "aabb");
    std::string trailer(4, ' ');
    MemorySink sink(std::as_writable_bytes(std::span(trailer)));
    inputs->append_trailer(sink);
    CHECK(trailer == "tail");
  }
  refused("single input", {scratch.path("in"), scratch.path("in")}, options);
  refused("too short", {scratch.file("in", "\0\0"s)}, options);
  refused("does not reach", {scratch.file("in", "\1\0"s)}, options);
}
