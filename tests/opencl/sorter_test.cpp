#include <future>

#include "opencl/discovery.hpp"
#include "opencl/oracle.hpp"
#include "opencl/record_sort.hpp"
#include "opencl/session.hpp"
#include "support/catch.hpp"

using namespace vastsort;
using namespace vastsort::testing;

namespace {

constexpr std::array algorithms{Algorithm::radix, Algorithm::bucket, Algorithm::bitonic};
constexpr std::size_t slots = 3;

Key key(Kind kind, std::uint32_t size, std::uint32_t offset = 0, bool descending = false, bool big = false) {
  return {.offset = offset, .type = {kind, size, big}, .descending = descending};
}

DeviceRequest request_for(Algorithm algorithm, std::size_t records, std::size_t size) {
  return {.device = "opencl",
          .algorithm = algorithm,
          .records = records,
          .slots = slots,
          .slot_bytes = std::max<std::size_t>(size, 40'000)};
}

/// A sorter under test. Each slot is served by a thread of its own.
class Subject {
 public:
  Subject(const DeviceRequest& request, std::size_t size, std::vector<Key> keys,
          void (*restrict_traits)(opencl::Traits&) = nullptr)
      : size_(size), keys_(std::move(keys)), batch_(request.slot_bytes / size) {
    const KeyOrder order(size, keys_);
    if (restrict_traits == nullptr) {
      sorter = open_device_sorter(request, order);
      return;
    }
    cl_device_id id = opencl::find_device(request.device);
    opencl::Traits traits = opencl::device_traits(id);
    restrict_traits(traits);
    sorter = opencl::make_sorter(std::make_unique<opencl::Device>(id, traits, request.time_kernels), request,
                                 order);
  }

  void check(const RecordBytes& input) const {
    const std::size_t count = input.size() / size_;
    CAPTURE(count, size_);
    in_batches(count, [&](std::size_t slot, std::size_t first, std::size_t batch) {
      std::memcpy(sorter->slot(slot).data(), &input[first * size_], batch * size_);
      sorter->upload(slot, first, batch);
    });
    sorter->sort(count);
    RecordBytes output(input.size());
    in_batches(count, [&](std::size_t slot, std::size_t first, std::size_t batch) {
      sorter->download(slot, first, batch);
      std::memcpy(&output[first * size_], sorter->slot(slot).data(), batch * size_);
    });
    REQUIRE(first_mismatch(output, gathered(input, size_, stable_order(input, size_, keys_))) == -1);
  }

  void check_skews(std::size_t count, std::mt19937_64& random) const {
    for (int skew = 0; skew < skew_count; ++skew) {
      CAPTURE(skew);
      check(skewed_records(Skew(skew), count - skew, size_, keys_[0].type.size, random));
    }
  }

  Stats stats() const {
    Stats stats;
    sorter->report(stats);
    return stats;
  }

  std::unique_ptr<DeviceSorter> sorter;

 private:
  void in_batches(std::size_t count, const auto& work) const {
    // Oclgrind takes calls from one thread only.
    const auto policy = scaled(100) < 100 ? std::launch::deferred : std::launch::async;
    std::vector<std::future<void>> threads;
    for (std::size_t slot = 0; slot < slots; ++slot) {
      threads.push_back(std::async(policy, [&, slot] {
        for (std::size_t at = slot * batch_; at < count; at += slots * batch_) {
          work(slot, at, std::min(batch_, count - at));
        }
      }));
    }
    for (auto& thread : threads) thread.get();
  }

  std::size_t size_;
  std::vector<Key> keys_;
  std::size_t batch_;
};

bool ran(const Stats& stats, std::string_view prefix) {
  return std::ranges::any_of(stats.kernels,
                             [&](const Timing& timing) { return timing.name.starts_with(prefix); });
}

template <class Value>
RecordBytes special_floats(std::size_t count, bool odd, bool big_endian, std::mt19937_64& random) {
  using Limits = std::numeric_limits<Value>;
  const std::array<Value, 8> specials{
      0,         Limits::infinity(),   -Limits::infinity(),    Limits::quiet_NaN(), -Limits::denorm_min(),
      -Value(0), -Limits::quiet_NaN(), Limits::signaling_NaN()};
  std::normal_distribution<Value> normal;
  RecordBytes records(count * sizeof(Value));
  for (auto at = records.begin(); at != records.end(); at += sizeof(Value)) {
    const Value value = random() % 3 == 0 ? specials.at(random() % (odd ? 8 : 5)) : normal(random);
    std::memcpy(&*at, &value, sizeof value);
    if (big_endian) std::reverse(at, at + sizeof value);
  }
  return records;
}

}  // namespace

TEST_CASE("each algorithm sorts each shape at any length and skew") {
  const std::size_t most = scaled(60'000);
  std::mt19937_64 random(1);
  for (const Algorithm algorithm : algorithms) {
    for (const auto& [size, key_size] : {std::pair(4U, 4U), {8, 8}, {7, 4}, {12, 8}}) {
      const std::string name = opencl::algorithm_name(algorithm);
      CAPTURE(name);
      DeviceRequest request = request_for(algorithm, most, size);
      request.time_kernels = true;
      const Subject subject(request, size, {key(Kind::unsigned_integer, key_size)});
      REQUIRE(subject.sorter->capacity() == most);
      subject.check_skews(most, random);
      for (const std::size_t count : {0, 1, 2, 9, 255, 4095, 4096, 4097, 8193, 16385}) {
        subject.check(skewed_records(Skew::repeats, std::min(count, most), size, key_size, random));
      }
      const Stats stats = subject.stats();
      CHECK(stats.algorithm == name);
      CHECK(stats.device_records > 9 * most);
      CHECK((ran(stats, "upload") && ran(stats, "download")));
      for (const Algorithm other : algorithms)
        CHECK(ran(stats, opencl::algorithm_name(other)) == (other == algorithm));
    }
  }
}

TEST_CASE("a device with small work-groups and little local memory sorts too") {
  const auto small = [](opencl::Traits& traits) {
    traits.largest_group = 8;
    traits.local_memory = 9 << 10;
  };
  std::mt19937_64 random(2);
  for (const Algorithm algorithm : algorithms) {
    const Subject subject(request_for(algorithm, scaled(100'000), 12), 12, {key(Kind::unsigned_integer, 8)},
                          small);
    subject.check_skews(scaled(100'000), random);
  }
}

TEST_CASE("the kernels for GPUs of other makers sort, in several levels", "[races]") {
  const auto tiny_gpu = [](opencl::Traits& traits) {
    traits.is_cpu = false;
    traits.nvidia_capability = 0;
    traits.largest_group = 64;
    traits.local_memory = 9 << 10;
    traits.compute_units = 1;
  };
  // PoCL miscompiles some of these, and never gets them otherwise. Oclgrind counts as a GPU.
  if (opencl::device_traits(opencl::find_device("opencl")).is_cpu) {
    WARN("skipped on a CPU device");
    return;
  }
  std::mt19937_64 random(3);
  const std::size_t count = scaled(100'000);
  for (const Algorithm algorithm : algorithms) {
    for (const auto& [size, key_size] : {std::pair(4U, 4U), {11, 8}}) {
      DeviceRequest request = request_for(algorithm, count, size);
      request.time_kernels = true;
      const Subject subject(request, size, {key(Kind::unsigned_integer, key_size)}, tiny_gpu);
      const bool is_bucket = algorithm == Algorithm::bucket;
      if (is_bucket) subject.check_skews(count, random);
      if (!is_bucket) subject.check(skewed_records(Skew::zipf, count / 2 + 1, size, key_size, random));
      // Whether a bucket outgrows its leaf is up to the sampling.
      bool merged = !is_bucket || ran(subject.stats(), "bucket_merge");
      for (int attempt = 0; attempt < 50 && !merged; ++attempt) {
        subject.check(skewed_records(Skew::nested, count, size, key_size, random));
        merged = ran(subject.stats(), "bucket_merge");
      }
      CHECK(merged);
    }
  }
}

TEST_CASE("radix skips the digits that all keys share") {
  std::mt19937_64 random(4);
  DeviceRequest request = request_for(Algorithm::radix, 1000, 8);
  request.time_kernels = true;
  const Subject subject(request, 8, {key(Kind::unsigned_integer, 8)});
  RecordBytes records = random_bytes(8000, random);
  for (std::size_t at = 0; at < records.size(); ++at) {
    if (at % 8 != 1 && at % 8 != 6) records[at] = std::byte{7};
  }
  subject.check(records);
  const Stats stats = subject.stats();
  REQUIRE(ran(stats, "radix_scatter"));
  CHECK(std::ranges::find(stats.kernels, "radix_scatter", &Timing::name)->calls == 2);
}

TEST_CASE("bare floats keep the order and the bits of zeros and NaNs") {
  std::mt19937_64 random(5);
  const std::size_t count = scaled(40'000);
  for (const Algorithm algorithm : algorithms) {
    const Subject subject(request_for(algorithm, count, 4), 4, {key(Kind::floating, 4)});
    for (const bool odd : {false, true}) subject.check(special_floats<float>(count, odd, false, random));
    subject.check(special_floats<float>(5, true, false, random));
    subject.check(RecordBytes(count * 4, std::byte{0xFF}));
  }
  const Subject subject(request_for(Algorithm::bitonic, count, 8), 8,
                        {key(Kind::floating, 8, 0, true, true)});
  for (const bool odd : {false, true}) subject.check(special_floats<double>(count, odd, true, random));

  const Subject pairs(request_for(Algorithm::radix, count, 8), 8,
                      {key(Kind::floating, 4, 4, true), key(Kind::floating, 4)});
  pairs.check(special_floats<float>(2 * count, true, false, random));
}

TEST_CASE("bare keys may be made of several fields") {
  std::mt19937_64 random(6);
  const Subject subject(request_for(Algorithm::bitonic, 5000, 8), 8,
                        {key(Kind::signed_integer, 1, 7, true),
                         key(Kind::unsigned_integer, 3, 0, false, true), key(Kind::signed_integer, 4, 3)});
  subject.check(random_bytes(5000 * 8, random));
}

TEST_CASE("records of any size sort by keys of any length", "[races]") {
  std::mt19937_64 random(7);
  const std::vector<std::pair<std::size_t, std::vector<Key>>> layouts{
      {1, {key(Kind::signed_integer, 1)}},
      {3, {}},
      {100, {key(Kind::bytes, 10)}},
      {37,
       {key(Kind::floating, 8, 29, true), key(Kind::signed_integer, 3, 1), key(Kind::bytes, 21, 5, true)}},
      {300, {key(Kind::bytes, 300)}}};
  for (const Algorithm algorithm : {Algorithm::bucket, Algorithm::radix}) {
    for (const auto& [size, keys] : layouts) {
      const std::size_t count = scaled(size > 100 ? 3000 : 20'000);
      const Subject subject(request_for(algorithm, count, size), size, keys);
      // Records that differ from one model in a few bytes tie for long stretches.
      for (const std::size_t changes : {0, 1, 3, 100}) {
        RecordBytes records = gathered(random_bytes(size, random), size, std::vector<std::uint64_t>(count));
        for (std::size_t i = 0; i < count * changes; ++i) {
          const std::size_t offset = changes == 1 ? size - 1 - random() % (size / 2 + 1) : random() % size;
          records[i / changes * size + offset] = static_cast<std::byte>(random() % 3 * 127);
        }
        if (scaled(100) >= 100 || (algorithm == Algorithm::bucket && size <= 100)) subject.check(records);
      }
    }
  }
}

TEST_CASE("large chunks sort where a driver cuts loops short", "[.long_loops]") {
  std::mt19937_64 random(11);
  const std::size_t count = 1'000'000;
  // With one compute unit, each group gets as much as it would of a far larger chunk.
  const auto one_unit = [](opencl::Traits& traits) { traits.compute_units = 1; };
  for (const Algorithm algorithm : algorithms) {
    const std::size_t records = algorithm == Algorithm::bitonic ? count / 50 : count;
    const Subject subject(request_for(algorithm, records, 4), 4, {key(Kind::unsigned_integer, 4)}, one_unit);
    subject.check(random_bytes(records * 4, random));
    if (algorithm == Algorithm::bucket) subject.check_skews(count / 10, random);
  }
  // The keys differ only at their far end, which takes a long search.
  const std::size_t size = 400, records = count / 10;
  RecordBytes tied(records * size);
  for (std::size_t i = 1; i <= records; ++i) tied[i * size - 1] = static_cast<std::byte>(random());
  tied[tied.size() - 2] = std::byte{1};
  Subject(request_for(Algorithm::bucket, records, size), size, {key(Kind::bytes, size)}, one_unit)
      .check(tied);
}

TEST_CASE("the largest records sort by their last bytes") {
  std::mt19937_64 random(8);
  const std::size_t size = max_record_size + 9;
  const Subject subject(request_for(Algorithm::radix, 5, size), size, {key(Kind::bytes, max_record_size)});
  RecordBytes records = gathered(random_bytes(size, random), size, std::vector<std::uint64_t>(5));
  for (std::size_t i = 1; i <= 5; ++i) {
    records[i * size - 1] = static_cast<std::byte>(i);
    records[i * size - 10] = static_cast<std::byte>(i % 3);
  }
  records[size + 70'000] ^= std::byte{1};
  subject.check(records);
}

TEST_CASE("capacity stays within the caps") {
  std::mt19937_64 random(9);
  const std::vector<Key> keys{key(Kind::unsigned_integer, 8)};
  for (const Algorithm algorithm : algorithms) {
    DeviceRequest request = request_for(algorithm, 1 << 30, 8);
    request.device_memory = 1 << 20;
    const Subject bare(request, 8, keys);
    CHECK(bare.sorter->capacity() <= (1 << 20) / 16);
    CHECK(bare.sorter->capacity() > (1 << 20) / 18);
    bare.check(random_bytes(bare.sorter->capacity() * 8, random));
    CHECK(Subject(request, 100, keys).sorter->capacity() <= (1 << 20) / 224);
  }
  DeviceRequest request = request_for(Algorithm::radix, 1 << 20, 8);
  request.host_memory = 1 << 20;
  const auto capacity = [&](void (*restrict_traits)(opencl::Traits&)) {
    return Subject(request, 8, keys, restrict_traits).sorter->capacity();
  };
  CHECK(capacity([](opencl::Traits& traits) { traits.shares_host_memory = true; }) <= (1 << 20) / 16);
  CHECK(capacity([](opencl::Traits& traits) { traits.shares_host_memory = false; }) == 1 << 20);
  CHECK(capacity([](opencl::Traits& traits) { traits.largest_buffer = 80'000; }) == 10'000);

  request.device_memory = 100'000;
  REQUIRE_THROWS_AS(Subject(request, 60'000, keys), DeviceError);
}

TEST_CASE("capacity halves until the device grants the buffers") {
  std::mt19937_64 random(10);
  const std::size_t size = 1 << 16;
  const auto boastful = [](opencl::Traits& traits) {
    traits.memory = traits.largest_buffer = std::uint64_t{1} << 50;
  };
  const std::size_t wanted = 2 * opencl::device_traits(opencl::find_device("opencl")).memory / size;
  const Subject subject(request_for(Algorithm::radix, wanted, size), size, {key(Kind::unsigned_integer, 8)},
                        boastful);
  CHECK(subject.sorter->capacity() <= wanted / 2);
  subject.check(random_bytes(20 * size, random));
}
