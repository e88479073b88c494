// Checks results where they lie, since a trip to the host would take many times as long as the sort.
#pragma once

#include <array>

#include "opencl/device.hpp"
#include "record/key_order.hpp"

namespace vastsort::opencl {

/// Input positions in a buffer, of 4 or 8 bytes each. With no buffer, they are 0, 1, 2 and so on.
struct PositionArray {
  cl_mem buffer = nullptr;
  cl_uint bytes = 0;
};

/// Every call waits for its answer. A mismatch is a DeviceError.
class BufferCheck {
 public:
  BufferCheck(Device& device, const KeyOrder& order);

  /// Of bare keys, in any order.
  std::uint64_t hash_keys(cl_mem keys, cl_uint count);
  void require_sorted_keys(cl_mem keys, cl_uint count, std::uint64_t hash);

  void require_stable_order(cl_mem records, cl_uint count, PositionArray positions);

  /// Record i of `output` must be record positions[i] of `records`, for each i below `output_count`.
  void require_gathered(cl_mem records, cl_uint count, PositionArray positions, cl_mem output,
                        cl_uint output_count);

 private:
  struct Totals {
    cl_uint right, hash_high, hash_low;
    std::uint64_t hash() const { return std::uint64_t{hash_high} << 32 | hash_low; }
  };

  Totals run(const Kernel& kernel, std::uint64_t groups, const auto&... arguments);
  void read_in_parts(cl_mem buffer, cl_uint count, std::uint64_t size, const auto& work);

  Device& device_;
  cl_uint record_size_, atom_count_;
  unsigned tile_ = 0;
  Kernel keys_, positions_, gather_;
  Buffer atoms_, totals_;
};

}  // namespace vastsort::opencl
