// A growing string of bytes that loops write to without a check for each byte.
#pragma once

#include "runtime/buffer.hpp"

namespace vastsort {

/// How far past the end of a row, a key or a builder's room a loop may read, or scribble in a builder.
inline constexpr std::size_t slack_bytes = 64;

class ByteBuilder {
 public:
  ByteBuilder() = default;

  /// Works in `home` for as long as that is large enough, and in memory of its own otherwise.
  explicit ByteBuilder(Bytes home) : home_(home), memory_(home) {}

  /// Where the next `bytes` go, with slack_bytes to spare. Earlier pointers into the builder become invalid.
  char* room(std::size_t bytes) { return exact_room(bytes + slack_bytes); }
  Bytes room_as_bytes(std::size_t bytes) { return {reinterpret_cast<std::byte*>(room(bytes)), bytes}; }

  /// The same, with nothing to spare.
  char* exact_room(std::size_t bytes) {
    if (size_ + bytes > memory_.size()) [[unlikely]]
      grow(size_ + bytes);
    return data() + size_;
  }

  /// Keeps what was written in the room, up to `end`.
  void keep_until(const char* end) { size_ = end - data(); }

  void append(std::string_view bytes) {
    copy_bytes(bytes_of(bytes), room_as_bytes(bytes.size()).data());
    size_ += bytes.size();
  }
  void push_back(char byte) {
    *room(1) = byte;
    ++size_;
  }

  void clear() {
    size_ = 0;
    if (!home_.empty()) memory_ = home_;
  }

  /// Clears it, and gives back its own memory if that is more than `kept_bytes`.
  void release(std::size_t kept_bytes = 0);

  /// Clears it, and works in another home from now on.
  void move_to(Bytes home) {
    home_ = home;
    clear();
  }

  char* data() const { return reinterpret_cast<char*>(memory_.data()); }
  std::size_t size() const { return size_; }
  std::size_t home_size() const { return home_.size(); }
  std::string_view text() const { return {data(), size_}; }
  bool holds(const std::byte* place) const;

 private:
  void grow(std::size_t bytes);

  Bytes home_;
  Buffer own_;
  Bytes memory_;  // One of those two.
  std::size_t size_ = 0;
};

}  // namespace vastsort
