// Large buffers, and streams over memory.
#pragma once

#include "io/sink.hpp"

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

 private:
  Bytes bytes_;
};

class MemorySource : public Source {
 public:
  MemorySource(ConstBytes records, std::size_t record_size)
      : left_(records), record_size_(record_size), records_(records.size() / record_size) {}
  std::size_t record_size() const override { return record_size_; }
  std::optional<std::uint64_t> records() const override { return records_; }
  Claim claim(Bytes buffer) override;
  bool at_end() override { return left_.empty(); }

 private:
  ConstBytes left_;
  std::size_t record_size_;
  std::uint64_t records_;
};

/// Gives the buffer's pages back as they are read, so that the records move instead of being copied.
class DrainedBuffer : public MemorySource {
 public:
  DrainedBuffer(Buffer buffer, std::uint64_t records, std::size_t record_size)
      : MemorySource(buffer.bytes().first(records * record_size), record_size), buffer_(std::move(buffer)) {}
  Claim claim(Bytes buffer) override;

 private:
  Buffer buffer_;
  std::size_t claimed_ = 0;
};

class MemorySink : public Sink {
 public:
  explicit MemorySink(Bytes room) : room_(room) {}
  Deferred append(ConstBytes bytes) override;

 private:
  Bytes room_;
};

}  // namespace vastsort
