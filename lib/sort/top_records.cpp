#include "sort/top_records.hpp"

#include <algorithm>
#include <array>

#include "record/atom_loops.hpp"
#include "runtime/pipeline.hpp"
#include "runtime/resources.hpp"
#include "sort/external_sort.hpp"
#include "stages/groups.hpp"

namespace vastsort {
namespace {

/// Whenever the pool of candidates fills, it is sorted and merged into the best so far.
struct PoolPlan {
  std::size_t lanes = 1;
  std::size_t batch_records = 1;
  std::uint64_t capacity = 0;  // Zero if the limit is too high for the budget.
  std::uint64_t sort_memory = 0;
};

PoolPlan plan_pool(const Shape& shape, const Demand& demand) {
  constexpr std::uint64_t batch_bytes = 256 << 10;
  constexpr std::uint64_t pool_bytes_per_thread = 4 << 20;
  constexpr std::uint64_t least_pool = 4;
  const std::uint64_t size = shape.group_size();
  const std::uint64_t limit = shape.limit.value_or(0);

  // Beside the best go the pool, its batches, and two shares for its sort and its growth of the best.
  const std::uint64_t most = left_after((demand.memory + plan_allowance / 2) / size, limit) / 4;
  if (most < std::max(limit / 64, least_pool)) return {};  // Every merge copies the best.
  const std::uint64_t capacity =
      std::min(most, std::max({limit, pool_bytes_per_thread / size * demand.threads, least_pool}));
  const std::size_t batch = std::clamp<std::uint64_t>(batch_bytes / shape.widest(), 1, capacity / 4);
  const std::size_t lanes = std::clamp<std::uint64_t>(capacity / 4 / batch, 1, 2 * demand.threads);
  return {lanes, batch, capacity, capacity * size / 4 * 7};
}

struct Best {
  Buffer groups{};
  std::uint64_t count = 0;
};

void merge_into(Best& best, Job& job, const Shape& shape, Bytes pool, std::uint64_t memory) {
  const Job::Quiet quiet(job);
  const std::size_t size = shape.group_size();
  Demand demand = demand_of(job, shape, pool.size() / size, 0);
  demand.input_size = demand.chunk_size = size;
  demand.memory = memory;
  Workspace workspace(job, shape.of_groups(), demand);
  ExternalSort sort(workspace);
  sort.read(std::make_unique<MemorySource>(pool, size), make_cpu_chunk_sorter(workspace));
  MemorySink sorted(pool);
  const std::uint64_t fresh = sort.write({sorted});

  demand.records = best.count + fresh;
  Workspace merging(job, shape.of_groups(), demand);
  Ledger ledger;
  std::vector<MergeInput> inputs;
  inputs.push_back(
      {entered_in(ledger, std::make_unique<DrainedBuffer>(std::move(best.groups), best.count, size), shape)});
  inputs.push_back(
      {entered_in(ledger, std::make_unique<MemorySource>(pool.first(fresh * size), size), shape)});
  best.groups = Buffer(std::min(best.count + fresh, shape.limit.value_or(0)) * size);
  MemorySink merged(best.groups.bytes());
  Drain drain(merging, *shape.group_order, ledger, {merged}, false);
  merge(merging, std::move(inputs), drain);
  best.count = drain.close();
  ledger.require_balance();
}

/// Moves the records that may still make it to the front. Returns their number.
std::size_t keep_below(const Shape& shape, const std::byte* threshold, std::byte* records,
                       std::size_t count) {
  const KeyOrder& order = *shape.chunk_order;
  const std::size_t size = order.record_size();
  const Word bound = order.word(threshold, 0);
  const int lowest_losing_sign = shape.accumulates() ? 1 : 0;  // Otherwise a tie loses by coming later.
  std::array<Word, word_batch> words;
  std::size_t kept = 0;
  for (std::size_t first = 0; first < count; first += word_batch) {
    const std::size_t batch = std::min(word_batch, count - first);
    order.extract(0, records + first * size, batch, words.data());
    for (std::size_t i = 0; i < batch; ++i) {
      if (words[i] > bound) continue;
      const std::byte* record = records + (first + i) * size;
      const int sign = words[i] < bound ? -1 : order.words() == 1 ? 0 : order.compare(record, threshold, 1);
      if (sign < lowest_losing_sign) std::memmove(records + kept++ * size, record, size);
    }
  }
  return kept;
}

}  // namespace

bool selection_pays(const Shape& shape, const Demand& demand) {
  if (!shape.limit) return false;
  const std::uint64_t capacity = plan_pool(shape, demand).capacity;
  if (capacity == 0 || !demand.records) return capacity > 0;
  return *demand.records > std::min(4 * std::max(capacity, *shape.limit), make_plan(demand).chunk_records);
}

Selection select_top(Job& job, const Shape& shape, const Demand& demand, Source& chunk_records) {
  const PoolPlan plan = plan_pool(shape, demand);
  const std::size_t size = shape.chunk_size();
  const std::size_t group_size = shape.group_size();
  const std::uint64_t limit = shape.limit.value_or(0);
  Buffer pool(plan.capacity * group_size);
  Buffer batches(plan.lanes * plan.batch_records * size);
  std::vector<std::size_t> kept(plan.lanes);
  std::atomic<std::uint64_t> pooled = 0;
  Best best;

  const auto buffer = [&](std::size_t lane, std::uint64_t) {
    const bool has_room = pooled + plan.lanes * plan.batch_records <= plan.capacity;
    return batches.bytes().subspan(lane * plan.batch_records * size,
                                   has_room ? plan.batch_records * size : 0);
  };
  const auto filter = [&](const Batch& batch) {
    kept[batch.lane] = limit == 0           ? 0
                       : best.count < limit ? batch.count
                                            : keep_below(shape, best.groups.data() + (limit - 1) * group_size,
                                                         batch.records, batch.count);
    job.advance(batch.count * shape.input_size);
  };
  const auto add_to_pool = [&](const Batch& batch) {
    std::byte* to = pool.data() + pooled * group_size;
    if (size == group_size) std::memcpy(to, batch.records, kept[batch.lane] * size);
    for (std::size_t i = 0; size != group_size && i < kept[batch.lane]; ++i) {
      start_group(shape, {batch.records + i * size, size}, to + i * group_size);
    }
    pooled += kept[batch.lane];
  };

  const std::optional<std::uint64_t> total = chunk_records.records();
  job.begin_phase("select", total ? std::optional(*total * shape.input_size) : std::nullopt);
  std::uint64_t read = 0;
  do {
    read += scan(chunk_records, plan.lanes, {buffer, filter, add_to_pool});
    merge_into(best, job, shape, pool.bytes().first(pooled.exchange(0) * group_size), plan.sort_memory);
  } while (!chunk_records.at_end());
  return {std::make_unique<DrainedBuffer>(std::move(best.groups), best.count, group_size), read};
}

}  // namespace vastsort
