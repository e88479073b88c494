#include "io/file_mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "record/word_loops.hpp"

namespace vastsort {

FileMapping::FileMapping(const File& file, std::uint64_t start, std::uint64_t size)
    : start_(start), size_(size), written_(size / page_bytes + 1) {
  void* address = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), start);
  if (address == MAP_FAILED) return;
  address_ = static_cast<std::byte*>(address);
  advise(start, size, MADV_HUGEPAGE);
}

FileMapping::~FileMapping() {
  if (address_) ::munmap(address_, size_);
}

bool FileMapping::advise(std::uint64_t offset, std::uint64_t size, int advice) const {
  static const std::uint64_t small_page = ::sysconf(_SC_PAGESIZE);
  const std::uint64_t lead = offset % small_page;
  return address_ && ::madvise(address_ + (offset - start_) - lead, lead + size, advice) == 0;
}

bool FileMapping::prepare(std::uint64_t offset, std::uint64_t size) const {
  return advise(offset, size, MADV_POPULATE_WRITE);
}

bool FileMapping::load(std::uint64_t offset, std::uint64_t size) const {
  return advise(offset, size, MADV_POPULATE_READ);
}

void FileMapping::drop(std::uint64_t offset, std::uint64_t size) const {
  advise(offset, size, MADV_DONTNEED);
}

bool FileMapping::write(ConstBytes bytes, std::uint64_t offset) {
  while (!bytes.empty()) {
    const std::uint64_t page = offset / page_bytes * page_bytes;
    const auto size =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(bytes.size(), page + page_bytes - offset));
    // Cheap for a prepared page. For any other it turns what would be SIGBUS into an error code.
    if (!prepare(offset, size)) return false;
    copy_past_cache(bytes.data(), size, address_ + (offset - start_));
    if ((written_[(page - start_) / page_bytes] += size) == page_bytes) drop(page, page_bytes);
    bytes = bytes.subspan(size);
    offset += size;
  }
  return true;
}

}  // namespace vastsort
