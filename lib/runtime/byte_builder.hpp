// A growing string of bytes that loops write to without a check for each byte.
#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>
#include <vector>

namespace vastsort {

/// How far past the end of a row, a key or a builder's room a loop may read, or scribble in a builder.
inline constexpr std::size_t slack_bytes = 64;

class ByteBuilder {
 public:
  /// Where the next `bytes` go, with slack_bytes to spare. Earlier pointers into the builder become invalid.
  char* room(std::size_t bytes) {
    if (size_ + bytes + slack_bytes > memory_.size()) [[unlikely]]
      memory_.resize(2 * (size_ + bytes) + slack_bytes);
    return data() + size_;
  }

  /// Keeps what was written in the room, up to `end`.
  void keep_until(const char* end) { size_ = end - data(); }

  void append(std::string_view bytes) {
    std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void push_back(char byte) {
    *room(1) = byte;
    ++size_;
  }
  void clear() { size_ = 0; }

  char* data() { return memory_.data(); }
  std::size_t size() const { return size_; }
  std::string_view text() const { return {memory_.data(), size_}; }

 private:
  std::vector<char> memory_;
  std::size_t size_ = 0;
};

}  // namespace vastsort
