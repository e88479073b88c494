// Sorted groups that a rank holds, in memory or in a run.
#pragma once

#include <cstring>

#include "runtime/buffer.hpp"
#include "spill/run.hpp"

namespace vastsort::mpi {

/// A view: the memory or the run must outlive it.
class Sequence {
 public:
  Sequence(ConstBytes groups, std::size_t group_size) : memory_(groups), size_(group_size) {}
  explicit Sequence(const Run& run) : run_(&run) {}

  std::uint64_t records() const { return run_ ? run_->records() : memory_.size() / size_; }

  std::unique_ptr<Source> open(std::uint64_t first, std::uint64_t count, Run::Reading reading) const {
    if (run_) return run_->open(first, count, reading);
    return std::make_unique<MemorySource>(memory_.subspan(first * size_, count * size_), size_);
  }

  void peek(std::uint64_t position, std::byte* group) const {
    if (run_) return run_->peek(position, group);
    std::memcpy(group, &memory_[position * size_], size_);
  }

 private:
  const Run* run_ = nullptr;
  ConstBytes memory_;
  std::size_t size_ = 0;
};

/// A stretch of some rank's sequence.
struct Segment {
  std::uint64_t rank = 0;
  std::uint64_t sequence = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

}  // namespace vastsort::mpi
