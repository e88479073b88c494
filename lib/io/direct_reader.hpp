// Reading a file that is too large for the page cache.
#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "io/buffer_pool.hpp"
#include "io/byte_stream.hpp"
#include "io/io_threads.hpp"
#include "io/uncached_file.hpp"

namespace vastsort {

/// Bytes that stay where they were read.
struct ByteLoan {
  ConstBytes bytes{};
  std::shared_ptr<const void> owner{};  // Keeps them valid, even after the reader ends.
  Deferred
      wait{};  // They are there once this has run, on any thread, while the reader lives. It owns them too.
};

/// Reads [offset, offset + length) of a regular file round the page cache, with several aligned requests in
/// flight, in at most `memory` bytes. A file that shrinks is an error.
class DirectReader : public ByteStream {
 public:
  /// Null where the file system refuses O_DIRECT. It has a descriptor of its own, and leaves `file` as it is.
  static std::unique_ptr<DirectReader> open(const File& file, std::uint64_t offset, std::uint64_t length,
                                            std::uint64_t memory);

  /// Takes as many bytes as fit. The fill waits for them and copies them.
  ByteClaim claim(Bytes buffer, std::size_t least) override;

  /// How many of the next bytes lie in one buffer. Zero at the end, and while loans and unfilled claims hold
  /// all buffers; claim() works even then. It never waits.
  std::size_t lendable();

  /// Takes the next `size` bytes, which is lendable() at most, without a copy. Reading ahead needs the buffer
  /// back, so loans should be short.
  ByteLoan lend(std::size_t size);

 private:
  /// What one request reads. It has memory from the time that the request is made.
  struct Stretch {
    std::uint64_t offset = 0;
    BufferPool::Lease memory{};
    std::shared_future<void> arrival{};
  };

  /// The part of a stretch that one claim takes.
  struct Piece {
    std::shared_ptr<Stretch> stretch;
    std::uint64_t offset;
    Bytes place;
  };

  DirectReader(File file, std::uint64_t offset, std::uint64_t length, TransferBuffers buffers);

  // These need the lock.
  void add_stretch();
  void read_ahead();
  std::size_t left_in_stretch() const;
  std::shared_ptr<Stretch> advance(std::size_t size);

  void fill(Piece piece);

  UncachedFile file_;
  const std::uint64_t end_;
  BufferPool buffers_;
  BufferPool spare_;  // For a fill whose stretch has no memory, as it must not wait for other claims' fills.

  std::mutex mutex_;
  std::uint64_t position_;
  std::uint64_t next_stretch_;
  std::deque<std::shared_ptr<Stretch>> ahead_;      // From the one that holds position_.
  std::deque<std::weak_ptr<Stretch>> unrequested_;  // Claimed before there was memory for them.
  IoThreads threads_{requests_in_flight};
};

}  // namespace vastsort
