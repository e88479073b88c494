// Large blocks of memory.
#pragma once

#include "runtime/bytes.hpp"

namespace vastsort {

/// Page-aligned memory that costs nothing until it is touched, and goes back to the system at once.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  std::byte* data() const { return bytes_.data(); }
  std::size_t size() const { return bytes_.size(); }
  Bytes bytes() const { return bytes_; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

  /// Keeps the contents without copying them, though perhaps at another address.
  void grow(std::size_t size);

  /// Gives the whole pages between two offsets back to the system. They read as zeros afterwards.
  void discard(std::size_t first, std::size_t end) const;

 private:
  Bytes bytes_;
};

}  // namespace vastsort
