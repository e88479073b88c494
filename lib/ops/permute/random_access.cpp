#include "ops/permute/random_access.hpp"

#include <algorithm>

#include "runtime/pipeline.hpp"

namespace vastsort {
namespace {

constexpr std::size_t frame_bytes = 128 << 10;
constexpr std::size_t portion_bytes = 1 << 20;

}  // namespace

RandomAccess::RandomAccess(Job& job, InputSet& inputs, std::uint64_t room, bool load_files)
    : inputs_(inputs),
      record_size_(inputs.format().layout.record_size),
      store_(job.temp(), record_size_, std::max<std::size_t>(frame_bytes / record_size_, 1),
             job.options().compress_temp) {
  const auto source = inputs.open_all();
  const std::uint64_t capacity = std::max<std::uint64_t>(room / record_size_, 1);
  const std::optional<std::uint64_t> total = source->records();
  if (inputs.is_rereadable() && total && (!load_files || *total > capacity)) {
    records_ = *total;
    return;
  }
  job.begin_phase("read", total ? std::optional(*total * record_size_) : std::nullopt);
  memory_.emplace(std::min(capacity, total.value_or(capacity)) * record_size_);
  records_ = fill_memory(job, *source);
  if (source->at_end()) return;

  spooled_.emplace(store_);
  for (std::uint64_t count = records_; count > 0; count = fill_memory(job, *source)) {
    spooled_->append(memory_->bytes().first(count * record_size_))();
  }
  records_ = spooled_->records();
  memory_.reset();
}

std::uint64_t RandomAccess::fill_memory(Job& job, Source& source) {
  const auto buffer = [&](std::size_t, std::uint64_t read) {
    const Bytes left = memory_->bytes().subspan(read * record_size_);
    return left.first(std::min(left.size(), std::max(portion_bytes, record_size_)));
  };
  return scan(source, job.threads(),
              {buffer, [&](const Batch& batch) { job.advance(batch.count * record_size_); }});
}

std::optional<ConstBytes> RandomAccess::in_memory() const {
  return memory_ ? std::optional<ConstBytes>(memory_->bytes().first(records_ * record_size_)) : std::nullopt;
}

void RandomAccess::read(std::uint64_t first, Bytes to) {
  if (memory_) {
    copy_bytes(memory_->bytes().subspan(first * record_size_, to.size()), to.data());
    return;
  }
  const std::uint64_t count = to.size() / record_size_;
  const auto source =
      spooled_ ? spooled_->open(first, count, Run::Reading::keep) : inputs_.open_range(first, count);
  while (!to.empty()) {
    const Claim claim = source->claim(to);
    claim.fill();
    to = to.subspan(claim.records * record_size_);
  }
}

}  // namespace vastsort
