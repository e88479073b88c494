#include "cpu/partitioner.hpp"

#include <numeric>

#include "cpu/key_partitioner.hpp"
#include "cpu/string_partitioner.hpp"
#include "record/atom_loops.hpp"
#include "record/record_copy.hpp"
#include "runtime/staggered_loop.hpp"

namespace vastsort {
namespace {

/// Whether neighbours mostly share a bucket. Each would then wait for the counter that the last one raised.
bool comes_in_stretches(const std::uint32_t* buckets, std::size_t count) {
  constexpr std::size_t probes = 256;
  constexpr std::size_t shortest_stretch = 16;
  std::size_t changes = 0;
  for (std::size_t i = 0; count > probes && i < probes; ++i) {
    const std::size_t at = i * (count - 1) / probes;
    changes += buckets[at] != buckets[at + 1] ? 1 : 0;
  }
  return count > probes && changes < probes / shortest_stretch;
}

template <class Use>
void for_each_stretch(const std::uint32_t* buckets, std::size_t count, Use use) {
  for (std::size_t first = 0, end = 0; first < count; first = end) {
    end = std::find_if(buckets + first, buckets + count, [&](auto next) { return next != buckets[first]; }) -
          buckets;
    use(buckets[first], first, static_cast<std::uint32_t>(end - first));
  }
}

/// Calls `use` with the number of each record and its place. `places` tells where each bucket's next one
/// goes.
template <class Use>
void for_each_place(const std::uint32_t* buckets, std::size_t count, std::uint32_t* places, Use use) {
  staggered_loop(
      count, [=](std::size_t i) { return buckets[i]; },
      [=](std::size_t, std::uint32_t bucket) { return places[bucket]++; }, use);
}

void scatter(const Records& records, const std::uint32_t* buckets, bool in_stretches, std::uint32_t* places,
             std::byte* to) {
  const std::size_t size = records.stride();
  const std::size_t count = records.count();
  const std::byte* from = records.data();
  if (in_stretches) {
    return for_each_stretch(buckets, count,
                            [=](std::uint32_t bucket, std::size_t first, std::uint32_t length) {
                              std::memcpy(to + places[bucket] * size, from + first * size, length * size);
                              places[bucket] += length;
                            });
  }
  with_record_copy(size, [=](auto copy) {
    for_each_place(buckets, count, places, [=](std::size_t i, std::size_t number) {
      std::byte* place = to + number * copy.size;
      // Too many buckets are filling at once for the hardware to follow them.
      __builtin_prefetch(place + copy.size + cache_line, 1, 2);
      copy(place, from + i * copy.size);
    });
  });
}

}  // namespace

std::vector<std::uint32_t> Partitioner::partition(const Records& records, RecordBuffer& to,
                                                  Scratch& scratch) const {
  const std::size_t count = records.count();
  std::uint32_t* bucket_of = scratch.numbers();
  for (std::size_t first = 0; first < count; first += word_batch) {
    classify(records.between(first, std::min(first + word_batch, count)), bucket_of + first);
  }
  std::vector<std::uint32_t> places(buckets());
  const bool in_stretches = comes_in_stretches(bucket_of, count);
  if (in_stretches) {
    for_each_stretch(bucket_of, count, [&](std::uint32_t bucket, std::size_t, std::uint32_t length) {
      places[bucket] += length;
    });
  } else {
    for_each_place(bucket_of, count, places.data(), [](std::size_t, std::uint32_t) {});
  }
  std::vector<std::uint32_t> starts(buckets() + 1);
  std::inclusive_scan(places.begin(), places.end(), starts.begin() + 1);
  std::copy_n(starts.begin(), buckets(), places.begin());

  if (records.stride() != 0) {
    scatter(records, bucket_of, in_stretches, places.data(), to.append_unset(count, records.stride()).data());
    return starts;
  }
  // Writing records of varying size one after another lets each be copied in whole vectors.
  std::uint32_t* numbers = scratch.more_numbers();
  for_each_place(bucket_of, count, places.data(),
                 [=](std::size_t i, std::uint32_t place) { numbers[place] = i; });
  to.append_picked(records, {numbers, count});
  return starts;
}

std::vector<std::uint32_t> Partitioner::starts_around(const Records& one_record) const {
  assert(one_record.count() == 1);
  std::uint32_t bucket = 0;
  classify(one_record, &bucket);
  std::vector<std::uint32_t> starts(bucket + 1, 0);
  starts.resize(buckets() + 1, 1);
  return starts;
}

std::unique_ptr<Partitioner> make_partitioner(const RecordOrder& order, std::span<const ConstBytes> sample,
                                              std::size_t buckets) {
  assert(!sample.empty() && buckets > 0);
  const std::size_t per_bucket = std::max<std::size_t>(sample.size() / buckets, 1);
  if (order.stride() != 0) {
    return std::make_unique<KeyPartitioner>(static_cast<const KeyOrder&>(order), sample, per_bucket);
  }
  return std::make_unique<StringPartitioner>(static_cast<const StringOrder&>(order), sample, per_bucket);
}

}  // namespace vastsort
