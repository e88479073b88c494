#include "runtime/byte_builder.hpp"

namespace vastsort {

void ByteBuilder::grow(std::size_t bytes) {
  const bool is_at_home = memory_.data() != own_.data();
  // Pages that are never touched cost nothing, so it can grow in long steps.
  constexpr std::size_t least_bytes = 64 * kib;
  if (own_.size() < bytes) own_.grow(std::max(bytes + bytes / 2, least_bytes));
  if (is_at_home) copy_bytes(memory_.first(size_), own_.data());
  memory_ = own_.bytes();
}

void ByteBuilder::release(std::size_t kept_bytes) {
  if (own_.size() > kept_bytes) {
    own_ = {};
    memory_ = {};
  }
  clear();
}

bool ByteBuilder::holds(const std::byte* place) const {
  const auto offset = reinterpret_cast<std::uintptr_t>(place) - reinterpret_cast<std::uintptr_t>(data());
  return offset < memory_.size();
}

}  // namespace vastsort
