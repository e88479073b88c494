#include "runtime/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/message.hpp"

namespace vastsort {

Buffer::Buffer(std::size_t size) {
  if (size == 0) return;
  void* start =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  ::madvise(start, size, MADV_HUGEPAGE);
  bytes_ = {static_cast<std::byte*>(start), size};
}

Buffer::Buffer(Buffer&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

Buffer::~Buffer() {
  if (!bytes_.empty()) ::munmap(data(), size());
}

Claim MemorySource::claim(Bytes buffer) {
  const std::size_t count = std::min(buffer.size(), left_.size()) / record_size_;
  if (count == 0) return {};
  const ConstBytes taken = left_.first(count * record_size_);
  left_ = left_.subspan(taken.size());
  return {count, [=] { std::memcpy(buffer.data(), taken.data(), taken.size()); }};
}

Claim DrainedBuffer::claim(Bytes buffer) {
  static const std::size_t page = ::sysconf(_SC_PAGESIZE);
  Claim claim = MemorySource::claim(buffer);
  const std::size_t first = (claimed_ + page - 1) / page * page;
  claimed_ += claim.records * record_size();
  return {claim.records,
          [copy = std::move(claim.fill), pages = buffer_.data(), first, end = claimed_ / page * page] {
            copy();
            if (first < end) ::madvise(pages + first, end - first, MADV_DONTNEED);
          }};
}

Deferred MemorySink::append(ConstBytes bytes) {
  if (bytes.empty()) return {};
  if (bytes.size() > room_.size()) fail("internal error: more records came out than went in");
  std::byte* place = room_.data();
  room_ = room_.subspan(bytes.size());
  return [=] { std::memcpy(place, bytes.data(), bytes.size()); };
}

}  // namespace vastsort
