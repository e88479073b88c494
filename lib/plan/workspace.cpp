#include "plan/workspace.hpp"

#include "runtime/message.hpp"

namespace vastsort {

Demand demand_of(const Job& job, const Shape& shape, std::optional<std::uint64_t> records,
                 std::size_t line_size) {
  constexpr std::size_t least_records = 8;
  if (records != 0U && job.stats().buffer_size < least_records * shape.input_size) {
    fail("the buffer size (-S) must hold at least {} records: {}, not {}", least_records,
         format_size(least_records * shape.input_size), format_size(job.stats().buffer_size));
  }
  return {.records = records,
          .chunk_size = shape.chunk_size(),
          .group_size = shape.group_size(),
          .input_size = shape.input_size,
          .line_size = line_size,
          .memory = job.memory() - std::min(shape.chunk_order->atoms().size_bytes(), job.memory() / 2),
          .threads = job.threads(),
          .compress = job.options().compress_temp,
          .rewrites = shape.grouped || shape.output_size() != shape.chunk_size()};
}

Workspace::Workspace(Job& job, Shape shape, const Demand& demand)
    : job(job), shape(std::move(shape)), demand(demand), plan(make_plan(demand)), lanes_(plan.lanes) {}

SliceSorter& Workspace::lane(std::size_t lane) {
  auto& sorter = lanes_[lane];
  return sorter ? *sorter : sorter.emplace(plan.slice_records, shape.group_size());
}

Slice Workspace::merging(const KeyOrder& order, Pieces pieces) {
  if (pieces.empty()) return {};
  return [this, &order, pieces = std::move(pieces)](std::size_t number) mutable {
    return chain(order, pieces) ? lane(number).join(pieces) : lane(number).merge(order, pieces);
  };
}

}  // namespace vastsort
