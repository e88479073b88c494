#include "ops/permute/positions.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "record/record_copy.hpp"
#include "runtime/buffer.hpp"
#include "runtime/message.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {
namespace {

constexpr std::size_t lane_bytes = 512 << 10;

// Far enough ahead to hide a trip to memory.
constexpr std::size_t prefetch_distance = 32;

std::size_t lanes_for(const Job& job, std::uint64_t batches, std::size_t bytes_per_lane) {
  const std::uint64_t affordable = std::max<std::uint64_t>(job.memory() / 8, 4 << 20) / bytes_per_lane;
  return std::clamp<std::uint64_t>(std::min(batches, affordable), 1, 2 * job.threads());
}

}  // namespace

void Positions::require_right_count() const {
  if (!is_permutation || count == input_records) return;
  fail("{} is not a permutation: it has {} positions for {} records; --gather takes any positions", name,
       count, input_records);
}

void Positions::fail_out_of_range(std::uint64_t entry, std::string_view position) const {
  fail("{}: entry {} is {}, which is out of range for {} records", name, entry + 1, position, input_records);
}

void Positions::fail_repeated(std::uint64_t position) const {
  fail("{} is not a permutation: position {} is repeated; --gather takes any positions", name, position);
}

void check_positions(Job& job, const Positions& positions) {
  positions.require_right_count();
  constexpr std::size_t batch = lane_bytes / sizeof(std::uint64_t);
  const std::uint64_t batches = (positions.count + batch - 1) / batch;
  std::vector<std::vector<std::uint64_t>> lanes(lanes_for(job, batches, lane_bytes));
  const Buffer seen(positions.is_permutation ? (positions.count / 64 + 1) * sizeof(std::uint64_t) : 0);
  job.begin_phase("check index", positions.count * sizeof(std::uint64_t));
  for_each_index(batches, lanes.size(), [&](std::size_t lane, std::size_t number) {
    std::vector<std::uint64_t>& entries = lanes[lane];
    entries.resize(std::min<std::uint64_t>(batch, positions.count - number * batch));
    positions.read(number * batch, entries);
    auto* words = seen.as<std::uint64_t>();
    for (std::size_t i = 0; words && i < entries.size(); ++i) {
      if (i + prefetch_distance < entries.size())
        __builtin_prefetch(words + entries[i + prefetch_distance] / 64, 1);
      const std::uint64_t bit = std::uint64_t{1} << entries[i] % 64;
      if ((std::atomic_ref(words[entries[i] / 64]).fetch_or(bit, std::memory_order_relaxed) & bit) != 0) {
        positions.fail_repeated(entries[i]);
      }
    }
    job.advance(entries.size() * sizeof(std::uint64_t));
  });
}

void gather(Job& job, const Positions& positions, const Gathering& gathering, Sink& sink) {
  struct Lane {
    std::uint64_t first = 0;
    std::vector<std::uint64_t> entries;
    std::vector<std::byte> records;
    std::string text;
    Deferred write;
  };
  const std::size_t size = gathering.record_size;
  const std::size_t per_record = sizeof(std::uint64_t) + size + 2 * gathering.format.longest_line;
  const std::size_t batch = std::max<std::size_t>(lane_bytes / per_record, 1);
  std::vector<Lane> lanes(lanes_for(job, gathering.count / batch + 1, batch * per_record));

  std::uint64_t next = 0;
  const auto start = [&](std::size_t lane) {
    lanes[lane].first = std::exchange(next, next + batch);
    return lanes[lane].first < gathering.count;
  };
  const auto collect = [&](std::size_t number) {
    Lane& lane = lanes[number];
    const std::size_t count = std::min<std::uint64_t>(batch, gathering.count - lane.first);
    lane.entries.resize(count);
    lane.records.resize(count * size);
    positions.read(lane.first, lane.entries);
    with_record_copy(size, [=, from = gathering.records.data(), to = lane.records.data(),
                            at = lane.entries.data()](auto copy) {
      for (std::size_t i = 0; i < count; ++i) {
        if (i + prefetch_distance < count) {
          __builtin_prefetch(from + at[i + prefetch_distance] * copy.size);
          __builtin_prefetch(from + (at[i + prefetch_distance] + 1) * copy.size - 1);
        }
        copy(to + i * copy.size, from + at[i] * copy.size);
      }
    });
    lane.text.clear();
    if (gathering.format.text) gathering.format.text(lane.records.data(), count, lane.text);
    job.advance(count * size);
  };
  const auto append = [&](std::size_t number) {
    Lane& lane = lanes[number];
    lane.write = sink.append(gathering.format.text ? std::as_bytes(std::span(lane.text)) : lane.records);
  };
  const auto write = [&](std::size_t lane) { std::exchange(lanes[lane].write, {})(); };
  job.begin_phase("gather", gathering.count * size);
  run_pipeline(lanes.size(), start, {{false, collect}, {true, append}, {false, write}});
}

}  // namespace vastsort
