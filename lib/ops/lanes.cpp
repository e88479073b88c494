#include "ops/lanes.hpp"

#include <algorithm>

namespace vastsort {
namespace {

/// Small enough to stay in a core's own cache between reading and use.
constexpr std::size_t ideal_lane_bytes = 512 << 10;

}  // namespace

Lanes::Lanes(const Job& job, std::size_t record_size, std::optional<std::uint64_t> records,
             LaneExtras extras) {
  const std::size_t cost = record_size + extras.per_record;
  const std::uint64_t most_records = std::max<std::uint64_t>(1, records.value_or(UINT64_MAX));
  // The spare lane lets the next batch start while one waits for its turn.
  const std::uint64_t wanted = job.threads() == 1 ? 1 : job.threads() + 1;
  const std::uint64_t lane_bytes = std::min<std::uint64_t>(ideal_lane_bytes, job.memory() / wanted);
  const std::uint64_t batch = std::clamp<std::uint64_t>(lane_bytes / cost, 1, most_records);
  const std::uint64_t affordable = std::max<std::uint64_t>(1, job.memory() / (batch * cost + extras.fixed));
  buffer_size_ = batch * record_size;
  buffers_.resize(std::min({wanted, affordable, (most_records - 1) / batch + 1}));
}

Bytes Lanes::buffer(std::size_t lane) {
  if (!buffers_[lane]) buffers_[lane] = std::make_unique_for_overwrite<std::byte[]>(buffer_size_);
  return {buffers_[lane].get(), buffer_size_};
}

std::uint64_t Lanes::scan(Job& job, Source& source, const std::function<void(const Batch&)>& work) {
  const auto buffer_of = [&](std::size_t lane, std::uint64_t /*records_so_far*/) { return buffer(lane); };
  const auto work_and_report = [&](const Batch& batch) {
    work(batch);
    job.advance(batch.count * source.record_size());
  };
  return job.run([&] { return vastsort::scan(source, count(), {buffer_of, work_and_report}); });
}

std::optional<std::uint64_t> bytes_in(const Source& source) {
  const std::optional<std::uint64_t> records = source.records();
  return records ? std::optional(*records * source.record_size()) : std::nullopt;
}

}  // namespace vastsort
