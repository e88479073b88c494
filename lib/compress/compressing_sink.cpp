#include "compress/compressing_sink.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <set>
#include <utility>

#include "compress/encoder.hpp"
#include "io/block_sink.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// While a compressor works on one block, another is filled, or waits for its turn to be written.
constexpr std::size_t blocks_per_compressor = 2;

std::unique_ptr<Encoder> make_encoder(Compression compression) {
  switch (compression.codec) {
    case Codec::gzip:
      return make_gzip_encoder(compression.level);
    case Codec::zstd:
      return make_zstd_encoder(compression.level);
    case Codec::xz:
      return make_xz_encoder(compression.level);
    case Codec::none:
      break;
  }
  fail("internal error: there is no codec to compress with");
}

}  // namespace

/// Appends wait in a queue, and go on to the BlockSink a part at a time, when there is a block for them. As
/// parts start in order, a thread only ever waits for work that another is doing.
class CompressingSink::Blocks : public BlockSink {
 public:
  Blocks(Sink& output, std::unique_ptr<Encoder> encoder, std::size_t compressors)
      : BlockSink(encoder->sizes().block),
        output_(output),
        encoder_(std::move(encoder)),
        sizes_(encoder_->sizes()),
        opening_(encoder_->opening()),
        most_compressors_(compressors) {}

  Deferred append(ConstBytes bytes) override {
    if (bytes.empty()) return {};
    const Lock lock(mutex_);
    waiting_.push_back(bytes);
    const std::uint64_t start = std::exchange(appended_, appended_ + bytes.size());
    return [this, start, end = appended_] { work_through(start, end); };
  }

  void finish() {
    if (failure_) std::rethrow_exception(failure_);
    flush_blocks();
    if (appended_ == 0 && !opening_.empty()) output_.append(opening_)();
    const std::vector<std::byte> closing = encoder_->closing();
    if (!closing.empty()) output_.append(closing)();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Compressor {
    std::unique_ptr<BlockCompressor> state;
    Buffer room;
  };

  /// Returns when the bytes between these offsets are no longer needed.
  void work_through(std::uint64_t start, std::uint64_t end) {
    Lock lock(mutex_);
    try {
      while (started_ < end) {
        wait(lock, [&] { return started_ >= end || has_block_for_next_part(); });
        if (started_ < end) run_next_part(lock);
      }
    } catch (...) {
      if (!lock) lock.lock();
      if (!failure_) failure_ = std::current_exception();
      changed_.notify_all();
      throw;
    }
    wait(lock, [&] { return copying_.lower_bound(start) == copying_.lower_bound(end); });
  }

  template <class Condition>
  void wait(Lock& lock, const Condition& condition) {
    changed_.wait(lock, [&] { return failure_ || condition(); });
    if (failure_) std::rethrow_exception(failure_);
  }

  bool has_block_for_next_part() const {
    return started_ % sizes_.block != 0 || blocks_in_use_ < blocks_per_compressor * most_compressors_;
  }

  void run_next_part(Lock& lock) {
    ConstBytes& bytes = waiting_.front();
    const ConstBytes part = bytes.first(std::min(bytes.size(), sizes_.block - started_ % sizes_.block));
    bytes = bytes.subspan(part.size());
    if (bytes.empty()) waiting_.pop_front();
    const std::uint64_t offset = std::exchange(started_, started_ + part.size());
    copying_.insert(offset);
    const Deferred work = BlockSink::append(part);
    changed_.notify_all();
    lock.unlock();
    work();
    lock.lock();
    copying_.erase(offset);
    changed_.notify_all();
  }

  /// It runs under the lock that run_next_part() holds.
  Buffer take_memory(std::size_t /*bytes*/) override {
    ++blocks_in_use_;
    if (spare_blocks_.empty()) return Buffer(sizes_.bound);
    Buffer memory = std::move(spare_blocks_.back());
    spare_blocks_.pop_back();
    return memory;
  }

  /// The threads that appended this block's bytes need not wait while it is compressed.
  void note_copied(const Block& block) {
    const Lock lock(mutex_);
    const std::uint64_t start = block.number * sizes_.block;
    copying_.erase(copying_.lower_bound(start), copying_.lower_bound(start + sizes_.block));
    changed_.notify_all();
  }

  Compressor take_compressor() {
    Lock lock(mutex_);
    wait(lock, [&] { return busy_compressors_ < most_compressors_; });
    ++busy_compressors_;
    if (idle_compressors_.empty()) return {encoder_->make_compressor(), Buffer(sizes_.bound)};
    Compressor compressor = std::move(idle_compressors_.back());
    idle_compressors_.pop_back();
    return compressor;
  }

  void prepare(Block& block) override {
    note_copied(block);
    Compressor compressor = take_compressor();
    block.size = compressor.state->compress(block.memory.bytes().first(block.size), compressor.room.bytes());
    std::swap(block.memory, compressor.room);
    const Lock lock(mutex_);
    idle_compressors_.push_back(std::move(compressor));
    --busy_compressors_;
    changed_.notify_all();
  }

  Deferred deliver(Block block) override {
    // The output's work may refer to the memory, which must then outlive a failure on this thread.
    const auto kept = std::make_shared<Buffer>(std::move(block.memory));
    const ConstBytes compressed = kept->bytes().first(block.size);
    encoder_->note_block(compressed);
    Deferred write_opening = block.number == 0 && !opening_.empty() ? output_.append(opening_) : Deferred();
    return [this, kept, write_opening = std::move(write_opening), write = output_.append(compressed)] {
      write_opening();
      write();
      const Lock lock(mutex_);
      spare_blocks_.push_back(std::move(*kept));
      --blocks_in_use_;
      changed_.notify_all();
    };
  }

  Sink& output_;
  const std::unique_ptr<Encoder> encoder_;
  const EncoderSizes sizes_;
  const std::vector<std::byte> opening_;
  const std::size_t most_compressors_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<ConstBytes> waiting_;
  std::uint64_t appended_ = 0;
  std::uint64_t started_ = 0;
  std::set<std::uint64_t> copying_;  // The offsets of the parts that are being copied.
  std::vector<Buffer> spare_blocks_;
  std::size_t blocks_in_use_ = 0;
  std::vector<Compressor> idle_compressors_;
  std::size_t busy_compressors_ = 0;
  std::exception_ptr failure_;
};

std::size_t CompressingSink::memory_per_compressor(Compression compression) {
  const EncoderSizes sizes = make_encoder(compression)->sizes();
  return sizes.memory + (1 + blocks_per_compressor) * sizes.bound;
}

std::size_t CompressingSink::block_bytes(Compression compression) {
  return make_encoder(compression)->sizes().block;
}

CompressingSink::CompressingSink(Sink& output, Compression compression, std::uint64_t memory)
    : output_(output),
      compression_(compression),
      compressors_(std::max<std::uint64_t>(1, memory / memory_per_compressor(compression))) {
  restart();
}

CompressingSink::~CompressingSink() = default;

Deferred CompressingSink::append(ConstBytes bytes) {
  return blocks_->append(bytes);
}

void CompressingSink::finish() {
  blocks_->finish();
}

void CompressingSink::restart() {
  blocks_ = std::make_unique<Blocks>(output_, make_encoder(compression_), compressors_);
}

}  // namespace vastsort
