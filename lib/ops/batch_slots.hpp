// The buffers of one pass over records that keeps none of them.
#pragma once

#include <vector>

#include "plan/job.hpp"
#include "record/scan.hpp"
#include "runtime/buffer.hpp"

namespace vastsort {

/// As many slots as keep the job's threads busy within its budget, and only one for little work.
class BatchSlots {
 public:
  /// `stride` is zero for records with offsets. Each slot needs `further_bytes` besides its records.
  BatchSlots(Job& job, std::size_t stride, const SourceSize& size, std::size_t further_bytes = 0);

  std::size_t count() const { return count_; }
  Bytes room(std::size_t slot) const { return memory_.bytes().subspan(slot * room_bytes_, room_bytes_); }

  /// Reads the whole source, reporting progress. `work` sees no empty batch. Returns the number of records.
  std::uint64_t scan(Source& source, const std::function<void(const Batch&)>& work);

 private:
  Job& job_;
  std::size_t count_;
  std::size_t room_bytes_;
  Reservation reservation_;
  Buffer memory_;
};

}  // namespace vastsort
