// The bytes of one input, after decompression and after its header.
#pragma once

#include <optional>

#include "io/byte_stream.hpp"
#include "io/direct_reader.hpp"

namespace vastsort {

using ReadAt = std::function<void(Bytes buffer, std::uint64_t offset)>;

class InputBytes : public ByteStream {
 public:
  /// Whether a claim would come back empty. May wait for a pipe.
  virtual bool at_end() = 0;

  /// Whether so many bytes, or the end, can be had without waiting for another process.
  virtual bool has_arrived(std::size_t /*bytes*/) { return true; }

  /// Takes exactly so many bytes without a copy, if they lie in memory of its own.
  virtual std::optional<ByteLoan> try_lend(std::size_t /*bytes*/) { return std::nullopt; }
};

/// The bytes from `offset` up to `end` of something that can be read anywhere, from any thread.
class RangeBytes : public InputBytes {
 public:
  RangeBytes(ReadAt read_at, std::uint64_t offset, std::uint64_t end)
      : read_at_(std::move(read_at)), offset_(offset), end_(end) {}

  ByteClaim claim(Bytes buffer, std::size_t /*least*/) override {
    const Bytes place = buffer.first(std::min<std::uint64_t>(buffer.size(), end_ - offset_));
    if (place.empty()) return {};
    offset_ += place.size();
    return {place.size(), [this, place, offset = offset_ - place.size()] { read_at_(place, offset); }};
  }

  bool at_end() override { return offset_ == end_; }

 protected:
  ReadAt read_at_;
  std::uint64_t offset_;
  std::uint64_t end_;
};

}  // namespace vastsort
