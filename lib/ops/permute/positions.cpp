#include "ops/permute/positions.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "ops/batch_slots.hpp"
#include "ops/write_in_order.hpp"
#include "plan/tuning.hpp"
#include "record/record_copy.hpp"
#include "runtime/buffer.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

void copy_records_at(std::span<const std::uint64_t> positions, const Records& records, std::byte* to) {
  with_record_copy(records.stride(), [=, from = records.data()](auto copy) {
    for (std::size_t i = 0; i < positions.size(); ++i) {
      if (const std::size_t later = i + tuning::positions_fetched_ahead; later < positions.size()) {
        __builtin_prefetch(from + positions[later] * copy.size);
        __builtin_prefetch(from + (positions[later] + 1) * copy.size - 1);
      }
      copy(to + i * copy.size, from + positions[i] * copy.size);
    }
  });
}

}  // namespace

void Positions::require_right_count() const {
  if (!is_permutation || count == input_records) return;
  fail("{} is not a permutation: it has {} positions for {} records; --gather takes any positions", name,
       count, input_records.value());
}

void Positions::fail_out_of_range(std::uint64_t entry, std::string_view position) const {
  fail("{}: entry {} is {}, which is out of range{}", name, entry + 1, position,
       input_records ? fmt::format(" for {} records", *input_records) : "");
}

void Positions::fail_repeated(std::uint64_t position) const {
  fail("{} is not a permutation: position {} is repeated; --gather takes any positions", name, position);
}

void check_positions(Job& job, const Positions& positions) {
  positions.require_right_count();
  const Buffer seen(positions.is_permutation ? (positions.count / 64 + 1) * sizeof(std::uint64_t) : 0);
  const Reservation reservation = job.budget().reserve(seen.size());
  MadeSource entries(positions.count, sizeof(std::uint64_t), [&](std::uint64_t first, Bytes to) -> Deferred {
    return [&positions, first, to] {
      positions.read(first, {reinterpret_cast<std::uint64_t*>(to.data()), to.size() / sizeof(std::uint64_t)});
    };
  });
  job.begin_phase("check index", entries.size().input_bytes);
  BatchSlots(job, sizeof(std::uint64_t), entries.size()).scan(entries, [&](const Batch& batch) {
    if (!positions.is_permutation) return;
    const std::span read(reinterpret_cast<const std::uint64_t*>(batch.records.data()), batch.records.count());
    auto* words = seen.as<std::uint64_t>();
    for (std::size_t i = 0; i < read.size(); ++i) {
      if (const std::size_t later = i + tuning::positions_fetched_ahead; later < read.size()) {
        __builtin_prefetch(words + read[later] / 64, 1);
      }
      const std::uint64_t bit = std::uint64_t{1} << read[i] % 64;
      if ((std::atomic_ref(words[read[i] / 64]).fetch_or(bit, std::memory_order_relaxed) & bit) != 0) {
        positions.fail_repeated(read[i]);
      }
    }
  });
}

void gather(Job& job, const Positions& positions, const Records& records, Sink& output,
            const OutputFormat& format) {
  const std::size_t stride = records.stride();
  const std::uint64_t count = std::min(positions.count, job.options().limit.value_or(positions.count));
  MadeSource gathered(count, stride, [&](std::uint64_t first, Bytes to) -> Deferred {
    return [&, first, to] {
      std::vector<std::uint64_t> entries(to.size() / stride);
      positions.read(first, entries);
      copy_records_at(entries, records, to.data());
    };
  });
  job.begin_phase("gather", gathered.size().input_bytes);
  write_in_order(job, gathered, stride, output, format);
}

}  // namespace vastsort
