#include "runtime/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cassert>
#include <new>
#include <utility>

namespace vastsort {

Buffer::Buffer(std::size_t size) {
  if (size == 0) return;
  void* start =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  // Linux joins neighbouring mappings, so small ones could otherwise become resident a huge page at a time.
  constexpr std::size_t huge_page = 2 * mib;
  if (size >= huge_page) ::madvise(start, size, MADV_HUGEPAGE);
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

void Buffer::grow(std::size_t size) {
  assert(size >= bytes_.size());
  Buffer larger(size);
  // Mapping the target first, in place of letting mremap pick one, tells ThreadSanitizer that it is fresh.
  if (!bytes_.empty() &&
      ::mremap(data(), bytes_.size(), size, MREMAP_MAYMOVE | MREMAP_FIXED, larger.data()) == MAP_FAILED) {
    throw std::bad_alloc();
  }
  bytes_ = std::exchange(larger.bytes_, {});
}

void Buffer::discard(std::size_t first, std::size_t end) const {
  static const std::size_t page = ::sysconf(_SC_PAGESIZE);
  first = round_up(first, page);
  end = std::min(end, size()) / page * page;
  if (first < end) ::madvise(data() + first, end - first, MADV_DONTNEED);
}

}  // namespace vastsort
