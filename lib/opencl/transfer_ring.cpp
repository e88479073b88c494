#include "opencl/transfer_ring.hpp"

#include <algorithm>

namespace vastsort::opencl {
namespace {

constexpr std::size_t slot_alignment = 256;

std::size_t aligned(std::size_t bytes) {
  return ceiling(bytes, slot_alignment) * slot_alignment;
}

}  // namespace

TransferRing::TransferRing(Device& device, std::size_t slots, std::size_t slot_bytes, std::size_t annex_bytes)
    : device_(device),
      slots_(slots),
      slot_bytes_(slot_bytes),
      annex_bytes_(annex_bytes),
      stride_(aligned(slot_bytes) + aligned(annex_bytes)) {
  const std::size_t bytes = std::max(slots * stride_, slot_alignment);
  buffer_ = create<Buffer>("pin host memory", clCreateBuffer, device.context(),
                           CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, nullptr);
  memory_ = device.map(buffer_.get(), bytes);
}

TransferRing::~TransferRing() {
  clEnqueueUnmapMemObject(device_.queue(), buffer_.get(), memory_, 0, nullptr, nullptr);
  clFinish(device_.queue());
}

Bytes TransferRing::slot(std::size_t slot) const {
  return this->slot(slot, slot_bytes_);
}

Bytes TransferRing::slot(std::size_t slot, std::size_t bytes) const {
  if (slot >= slots_ || bytes > slot_bytes_) throw DeviceError("a transfer does not fit its slot");
  return {memory_ + slot * stride_, bytes};
}

Bytes TransferRing::annex(std::size_t slot) const {
  return {this->slot(slot).data() + aligned(slot_bytes_), annex_bytes_};
}

}  // namespace vastsort::opencl
