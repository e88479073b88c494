// Regroups the bytes of a sink into blocks of one size, however they were cut when they were appended.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "io/sink.hpp"
#include "runtime/buffer.hpp"

namespace vastsort {

/// The copying runs in parallel. The thread that completes a block prepares it, and blocks are then delivered
/// in order.
class BlockSink : public Sink {
 public:
  Deferred append(ConstBytes bytes) override;

 protected:
  struct Block {
    std::uint64_t number = 0;
    Buffer memory{};
    std::size_t size = 0;  // Of the bytes at the start of `memory`. Only the last block starts out short.
  };

  explicit BlockSink(std::size_t block_bytes) : block_bytes_(block_bytes) {}

  /// Memory for the next block, of at least `bytes`. Called in order, and must not wait for other appends.
  virtual Buffer take_memory(std::size_t bytes) = 0;

  /// Called on many threads at once. It may replace the block's contents.
  virtual void prepare(Block& /*block*/) {}

  /// Called in order, under a lock. The returned work runs outside it, and may wait for the device.
  virtual Deferred deliver(Block block) = 0;

  /// Delivers the last, short block, if there is one. Call it once the work of all appends has run.
  void flush_blocks();

 private:
  struct Filling {
    Block block;
    std::atomic<std::size_t> copied = 0;
  };

  void complete(Block block);

  const std::size_t block_bytes_;
  std::shared_ptr<Filling> open_;  // The block that the next byte goes to, if it has been started.
  std::uint64_t started_ = 0;

  std::mutex delivery_;
  std::map<std::uint64_t, Block> early_;  // Prepared before an earlier block was.
  std::uint64_t delivered_ = 0;
};

}  // namespace vastsort
