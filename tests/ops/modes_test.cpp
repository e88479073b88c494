#include "ops/modes.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "support/error_text.hpp"
#include "support/npy_bytes.hpp"
#include "support/scratch_files.hpp"

using namespace vastsort;

namespace {

using Counts = std::vector<std::uint64_t>;

constexpr std::uint64_t small_budget = 1 << 20;

std::uint32_t bitwise_crc32(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 == 1 ? 0xEDB88320 : 0);
  }
  return ~crc;
}

std::string generated(const GenerateRequest& request, const Options& options) {
  const ScratchFiles scratch;
  generate_file(request, scratch.path("out"), options);
  return contents_of(scratch.path("out"));
}

template <class Value>
std::vector<Value> generated_values(const GenerateRequest& request, const Options& options) {
  const std::string bytes = generated(request, options);
  std::vector<Value> values(request.records);
  REQUIRE(bytes.size() == values.size() * sizeof(Value));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

/// Also checks that a pipe and an OpenCL device give the same.
Histogram histogram_of(const std::string& bytes, const HistogramRequest& request, Options options) {
  ScratchFiles scratch;
  Histogram histogram;
  histogram_files({scratch.file("in", bytes)}, request, options, histogram);
  const auto contents = [](const Histogram& of) {
    return std::tie(of.edges, of.counts, of.negative_infinities, of.below, of.above, of.positive_infinities,
                    of.nans);
  };
  for (const char* device : {"cpu", "opencl"}) {
    options.device = device;
    Histogram other;
    const Stats stats = histogram_files({scratch.pipe(bytes)}, request, options, other);
    CHECK((contents(other) == contents(histogram)));
    CHECK(stats.device_records == (options.device == "cpu" ? 0 : stats.records));
  }
  return histogram;
}

}  // namespace

TEST_CASE("a dump keeps the input order across many batches") {
  const ScratchFiles scratch;
  std::mt19937 random(1);
  std::vector<std::int32_t> values(200'000);
  std::string expected;
  for (std::int32_t& value : values)
    expected += std::to_string(value = static_cast<std::int32_t>(random())) + "\n";
  dump_files({scratch.file("in", "head" + bytes_of(values))}, scratch.path("out.txt"),
             {.type = "i32", .header = 4, .buffer_size = small_budget, .threads = 3});
  CHECK((contents_of(scratch.path("out.txt")) == expected));
}

TEST_CASE("a checksum is the sum of each record's CRC-32") {
  REQUIRE(bitwise_crc32("123456789") == 0xCBF43926);
  std::mt19937 random(2);
  for (const std::size_t size : {1, 2, 3, 4, 7, 8, 9, 100, 70'000}) {
    ScratchFiles scratch;
    std::string bytes(300'000 / size * size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    std::uint64_t expected = 0;
    for (std::size_t at = 0; at < bytes.size(); at += size) expected += bitwise_crc32(bytes.substr(at, size));
    Counts found;
    checksum_files({scratch.file("in", bytes), scratch.pipe(bytes)},
                   {.record_size = size, .buffer_size = small_budget, .threads = 8},
                   [&](const std::string&, const Checksum& sum) {
                     found.insert(found.end(), {static_cast<std::uint64_t>(sum.crc_sum), sum.records});
                   });
    CHECK(found == Counts{expected, bytes.size() / size, expected, bytes.size() / size});
  }
}

TEST_CASE("a histogram sets apart what falls in no bin") {
  const std::string values =
      bytes_of<double>({-HUGE_VAL, -7, -0.0, 0, 0.5, 1, 2, 2, 2.5, 9, 9, HUGE_VAL, NAN, -NAN});
  const Histogram given = histogram_of(values, {2, Range{0, 2}}, {.type = "f64"});
  CHECK(given.edges == std::vector<double>{0, 1, 2});
  CHECK(given.counts == Counts{3, 3});
  CHECK(Counts{given.negative_infinities, given.below, given.above, given.positive_infinities, given.nans} ==
        Counts{1, 1, 3, 1, 2});
  const Histogram own = histogram_of(values, {2}, {.type = "f64"});
  CHECK(own.edges == std::vector<double>{-7, 1, 9});
  CHECK(own.counts == Counts{4, 6});
}

TEST_CASE("histograms at the ends of a type") {
  CHECK(histogram_of("", {2}, {.type = "u64"}).edges == std::vector<double>{0, 0.5, 1});
  CHECK(histogram_of(bytes_of<double>({NAN}), {1}, {.type = "f64"}).edges == std::vector<double>{0, 1});
  CHECK(histogram_of(bytes_of<std::uint64_t>({5, 5}), {1}, {.type = "u64"}).edges ==
        std::vector<double>{4.5, 5.5});
  CHECK(histogram_of(bytes_of<std::uint64_t>({0, UINT64_MAX}), {2}, {.type = "u64"}).counts == Counts{1, 1});
  CHECK(histogram_of(bytes_of<std::uint64_t>({0, 9}), {2, Range{-9, -1}}, {.type = "u64"}).above == 2);
  CHECK(histogram_of(bytes_of<std::uint64_t>({0, 9}), {2, Range{1e30, 2e30}}, {.type = "u64"}).below == 2);
  CHECK(histogram_of(bytes_of<double>({-DBL_MAX, 0, DBL_MAX}), {2}, {.type = "f64"}).counts == Counts{1, 2});
  CHECK(histogram_of(bytes_of<std::int64_t>({-4, -1, 1, 0, 4, 0}), {2}, {.type = "i128"}).counts ==
        Counts{1, 2});
  const Histogram times =
      histogram_of(npy_start("'<M8[s]'", "(3,)") + bytes_of<std::int64_t>({1, INT64_MIN, 3}), {2}, {});
  CHECK(Counts{times.counts[0], times.counts[1], times.nans} == Counts{1, 1, 1});
}

TEST_CASE("a histogram takes the first numeric key, whatever its direction") {
  const std::string records = bytes_of<std::uint64_t>({99, 0, 98, 1, 97, 10});
  CHECK(histogram_of(records, {2}, {.record_size = 16, .keys = {"0:bytes8", "8:u64:desc"}}).counts ==
        Counts{2, 1});
  check_error("integer or float key", [&] { histogram_of(records, {}, {.record_size = 16}); });
}

TEST_CASE("test records depend on the seed, not on threads or memory") {
  for (int number = 0; number <= static_cast<int>(Distribution::nearly_sorted); ++number) {
    const GenerateRequest request{50'000, 7, static_cast<Distribution>(number)};
    Options options{
        .fields = "a:f16,_:uint8,b:bytes11,c:i24be,d:f64", .keys = {"a", "b:desc", "c"}, .threads = 1};
    const std::string first = generated(request, options);
    CHECK((generated({50'000, 8, request.distribution}, options) != first));
    options.threads = 5;
    options.buffer_size = small_budget;
    CHECK((generated(request, options) == first));
  }
}

TEST_CASE("test records follow their distribution") {
  constexpr std::size_t count = 100'000;
  const auto frequencies = [](Distribution distribution, const char* type) {
    std::map<std::array<std::uint64_t, 2>, std::size_t> seen;
    for (const auto& key :
         generated_values<std::array<std::uint64_t, 2>>({count, 1, distribution}, {.type = type}))
      ++seen[key];
    return seen;
  };
  CHECK(frequencies(Distribution::uniform, "bytes16").size() == count);
  CHECK(frequencies(Distribution::few, "bytes16").size() == 16);
  CHECK(frequencies(Distribution::equal, "i128").size() == 1);

  const auto ranks = generated_values<std::uint64_t>({count, 1, Distribution::zipf}, {.type = "u64"});
  CHECK(std::abs(static_cast<double>(std::ranges::count(ranks, 1)) / count - 0.159) < 0.005);

  const auto normal = generated_values<float>({count, 1, Distribution::normal}, {.type = "f32"});
  for (const float bound : {-3.4F, -2.0F, 0.0F, 1.0F, 3.0F}) {
    const auto below = std::ranges::count_if(normal, [&](float value) { return value < bound; });
    const double share = std::erfc(-bound / std::sqrt(2)) / 2;
    CHECK(std::abs(static_cast<double>(below) - share * count) < 4 * std::sqrt(count * share * (1 - share)));
  }

  const auto nearly =
      generated_values<std::int32_t>({count, 1, Distribution::nearly_sorted}, {.type = "i32"});
  std::size_t falls = 0;
  for (std::size_t i = 1; i < count; ++i) falls += nearly[i] < nearly[i - 1] ? 1 : 0;
  CHECK((falls > count / 200 && falls < count / 50));
}

TEST_CASE("sorted test records are in the order of compound keys") {
  struct Record {
    std::int8_t a;
    std::uint8_t padding;
    std::uint16_t b;
    float c;
    std::array<std::uint8_t, 12> d;
  };
  const Options options{.fields = "a:int8,_:uint8,b:u16,c:f32,d:bytes12", .keys = {"a", "c:desc", "d", "b"}};
  const auto key = [](const Record& record) { return std::tuple(record.a, -record.c, record.d, record.b); };
  const auto sorted = generated_values<Record>({100'000, 1, Distribution::sorted}, options);
  CHECK(std::ranges::is_sorted(sorted, {}, key));
  CHECK((sorted.front().a == -128 && sorted.back().a == 127));
  CHECK(std::ranges::count(sorted, 0, &Record::padding) == 100'000);
  CHECK(std::ranges::is_sorted(generated_values<Record>({100'000, 1, Distribution::reversed}, options),
                               std::greater{}, key));

  const Options overlapping{.record_size = 4, .keys = {"0:uint8", "0:u32"}};
  CHECK(
      std::ranges::is_sorted(generated_values<std::uint32_t>({10'000, 1, Distribution::sorted}, overlapping),
                             {}, [](std::uint32_t value) { return std::pair(value % 256, value); }));
}

TEST_CASE("a cancelled mode leaves no output") {
  const ScratchFiles scratch;
  std::stop_source stop;
  const auto cancel_midway = [&](const Progress& progress) {
    if (progress.bytes_done > 0) stop.request_stop();
  };
  const Options options{.type = "u64", .progress = cancel_midway, .stop = stop.get_token()};
  CHECK_THROWS_AS(generate_file({1'000'000}, scratch.path("out"), options), Cancelled);
  CHECK_FALSE(std::filesystem::exists(scratch.path("out")));
}
