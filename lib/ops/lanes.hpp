// The buffers of one pass over records that keeps none of them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plan/job.hpp"
#include "runtime/pipeline.hpp"

namespace vastsort {

/// What a lane needs besides its records.
struct LaneExtras {
  std::size_t per_record = 0;
  std::size_t fixed = 0;
};

/// As many lanes as keep the job's threads busy within its budget, and only one for little work.
class Lanes {
 public:
  Lanes(const Job& job, std::size_t record_size, std::optional<std::uint64_t> records,
        LaneExtras extras = {});

  std::size_t count() const { return buffers_.size(); }
  std::size_t buffer_size() const { return buffer_size_; }
  Bytes buffer(std::size_t lane);

  /// Reads the whole source, reporting progress. Returns the number of records.
  std::uint64_t scan(Job& job, Source& source, const std::function<void(const Batch&)>& work);

 private:
  std::size_t buffer_size_;
  std::vector<std::unique_ptr<std::byte[]>> buffers_;
};

std::optional<std::uint64_t> bytes_in(const Source& source);

}  // namespace vastsort
