#include "io/uncached_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <utility>

namespace vastsort {
namespace {

/// Larger requests are no faster.
constexpr std::uint64_t largest_transfer = 4 << 20;

/// As many again as are in flight are being filled or emptied.
constexpr std::size_t wanted_transfer_buffers = 2 * requests_in_flight;

/// One for the disk, one for the program, and one that is changing hands.
constexpr std::size_t fewest_transfer_buffers = 3;

}  // namespace

TransferBuffers::TransferBuffers(std::uint64_t memory)
    : bytes(std::clamp<std::uint64_t>(std::bit_floor(memory / wanted_transfer_buffers), disk_block,
                                      largest_transfer)),
      count(std::max(memory / bytes, fewest_transfer_buffers)) {}

UncachedFile::UncachedFile(File file) : file_(std::move(file)), is_direct_(set_direct(true)) {}

bool UncachedFile::set_direct(bool direct) const {
  const int flags = ::fcntl(file_.descriptor(), F_GETFL);
  return flags >= 0 &&
         ::fcntl(file_.descriptor(), F_SETFL, direct ? flags | O_DIRECT : flags & ~O_DIRECT) == 0;
}

bool UncachedFile::try_direct(const Deferred& transfer) const {
  if (!is_direct_) return false;
  try {
    transfer();
    return true;
  } catch (const FileError& error) {
    // The disk wants larger blocks, or a short transfer has left the rest unaligned.
    if (error.error_number != EINVAL || !set_direct(false)) throw;
    is_direct_ = false;
    return false;
  }
}

void UncachedFile::drop_from_cache(std::uint64_t offset, std::size_t size) const {
  ::posix_fadvise(file_.descriptor(), offset, size, POSIX_FADV_DONTNEED);
}

void UncachedFile::read_at(Bytes blocks, std::uint64_t offset, std::size_t least) const {
  const auto read = [&] { file_.read_least_at(blocks, offset, least); };
  if (try_direct(read)) return;
  read();
  drop_from_cache(offset, blocks.size());
}

void UncachedFile::write_at(ConstBytes blocks, std::uint64_t offset) const {
  const auto write = [&] { file_.write_at(blocks, offset); };
  if (blocks.empty() || try_direct(write)) return;
  write();
  // Only clean pages can be dropped. Linux reports a failed write-back once, so a later flush would miss it.
  const unsigned whole_wait =
      SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  if (::sync_file_range(file_.descriptor(), offset, blocks.size(), whole_wait) != 0 &&
      (errno == EIO || errno == ENOSPC || errno == EDQUOT)) {
    file_.fail_to("write");
  }
  drop_from_cache(offset, blocks.size());
}

}  // namespace vastsort
