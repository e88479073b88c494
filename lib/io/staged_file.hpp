// A temporary file that is written behind its writers, and read ahead of its readers, round the page cache.
#pragma once

#include <condition_variable>
#include <exception>
#include <map>

#include "io/buffer_pool.hpp"
#include "io/io_threads.hpp"
#include "io/uncached_file.hpp"

namespace vastsort {

/// Thread-safe. Writes are gathered into batches, each of which is one request to the disk. Their space is
/// allocated first, so a full disk is known while the caller still has the bytes.
class StagedFile {
 public:
  /// With `has_alternative`, a write to a file system that cannot promise space waits for its outcome.
  StagedFile(File file, std::uint64_t memory, bool has_alternative);

  const File& file() const { return file_.file(); }

  /// Returns the offset of the bytes, a multiple of disk_block. A FileError means that these bytes were not
  /// taken. Any other Error means that earlier ones are lost.
  std::uint64_t write(ConstBytes bytes);

  /// Whether a write might have to wait for the disk.
  bool is_backed_up();

  /// Waits until the disk has what was written to this range.
  void settle(std::uint64_t offset, std::uint64_t size);

  /// As UncachedFile::read_at().
  void read_at(Bytes blocks, std::uint64_t offset, std::size_t least);

  /// Runs `read` on one of this disk's threads.
  std::shared_future<void> start_reading(Deferred read) { return readers_.start(std::move(read)); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Batch {
    std::uint64_t offset;
    BufferPool::Lease memory;
    std::size_t size = 0;
    std::size_t holders = 1;  // Copies under way, and one while it takes more bytes. At zero it is sent.
  };

  // These need the lock, which they may give up for a while.
  bool allocate(std::uint64_t size);
  BufferPool::Lease take_buffer(Lock& lock);
  Batch& add_batch(std::uint64_t offset, BufferPool::Lease memory);
  void copy_into(Batch& batch, ConstBytes bytes, Lock& lock);
  void let_go(Batch& batch, Lock& lock);
  void close_open_batch(Lock& lock);
  std::uint64_t write_shared(ConstBytes bytes, Lock& lock);
  std::uint64_t write_alone(ConstBytes bytes, Lock& lock);
  void require_no_loss() const;

  void send(const Batch& batch);
  void note_loss();

  /// Frames are smaller than batches, so more of them must be in flight.
  static constexpr std::size_t reads_in_flight = 2 * requests_in_flight;

  UncachedFile file_;
  const TransferBuffers sizes_;
  BufferPool buffers_;
  const bool has_alternative_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::uint64_t, Batch> batches_;  // By offset, until the disk has them.
  Batch* open_ = nullptr;                   // It ends at end_.
  std::uint64_t end_ = 0;
  std::uint64_t allocated_ = 0;
  bool can_allocate_ = true;
  std::exception_ptr loss_;

  IoThreads writers_{requests_in_flight};
  IoThreads readers_{reads_in_flight};  // They end first, as they may wait for the writers.
};

}  // namespace vastsort
