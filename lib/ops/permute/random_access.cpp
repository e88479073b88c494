#include "ops/permute/random_access.hpp"

#include <algorithm>

#include "record/scan.hpp"

namespace vastsort {

RandomAccess::RandomAccess(Job& job, InputSet& inputs, std::uint64_t room, bool load_files)
    : inputs_(inputs), record_size_(inputs.format().layout.record_size) {
  const auto source = inputs.open_all();
  const std::uint64_t capacity = std::max<std::uint64_t>(room / record_size_, 1);
  const std::optional<std::uint64_t> total = source->size().records;
  if (inputs.is_rereadable() && total && (!load_files || *total > capacity)) {
    records_ = *total;
    return;
  }
  job.begin_phase("read", total ? std::optional(*total * record_size_) : std::nullopt);
  memory_.emplace(std::min(capacity, total.value_or(capacity)) * record_size_);
  records_ = fill_memory(job, *source);
  if (source->at_end()) {
    reservation_ = job.budget().reserve(records_ * record_size_);
    return;
  }

  spooled_.emplace(job, Layout{.record_size = record_size_}, 0);
  for (std::uint64_t count = records_; count > 0; count = fill_memory(job, *source)) {
    spooled_->run().append({memory_->bytes().first(count * record_size_), record_size_})();
  }
  records_ = spooled_->run().records();
  memory_.reset();
}

std::uint64_t RandomAccess::fill_memory(Job& job, Source& source) {
  const auto room = [&](std::size_t /*slot*/, std::uint64_t bytes_read) {
    const Bytes left = memory_->bytes().subspan(bytes_read);
    return left.first(std::min<std::uint64_t>(left.size(), round_up(tuning::batch_bytes, record_size_)));
  };
  const auto keep = [&](const Batch& batch) { job.advance(batch.in_room().size()); };
  return scan(source, job.threads(), {room, keep});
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
  const auto source = spooled_ ? spooled_->run().open_range(first, count, Reading::keep, 0)
                               : inputs_.open_range(first, count);
  RecordBuffer buffer;
  while (!to.empty()) {
    buffer.move_to(to);
    const Claim claim = source->claim(buffer);
    const ConstBytes read = claim.complete().bytes();
    // Part of a frame may lie further on in the same memory.
    if (read.data() != to.data()) std::memmove(to.data(), read.data(), read.size());
    to = to.subspan(read.size());
  }
}

}  // namespace vastsort
