#pragma once

#include "opencl/device.hpp"

namespace vastsort::opencl {

/// Pinned host memory, which transfers many times faster than other memory, cut into slots.
class TransferRing {
 public:
  TransferRing(Device& device, std::size_t slots, std::size_t slot_bytes, std::size_t annex_bytes = 0);
  TransferRing(const TransferRing&) = delete;
  TransferRing& operator=(const TransferRing&) = delete;
  ~TransferRing();

  Bytes slot(std::size_t slot) const;

  /// The first `bytes` of a slot.
  Bytes slot(std::size_t slot, std::size_t bytes) const;

  /// Room beside a slot, for what travels with its records.
  Bytes annex(std::size_t slot) const;

 private:
  Device& device_;
  std::size_t slots_, slot_bytes_, annex_bytes_, stride_;
  Buffer buffer_;
  std::byte* memory_ = nullptr;
};

}  // namespace vastsort::opencl
