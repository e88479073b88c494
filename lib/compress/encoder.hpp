// What compression asks of each format.
#pragma once

#include <memory>
#include <vector>

#include "io/sink.hpp"

namespace vastsort {

/// They depend on the codec and the level alone, and so do the compressed bytes.
struct EncoderSizes {
  std::size_t block;   // The plain bytes that are compressed apart from all others.
  std::size_t bound;   // The most that they become.
  std::size_t memory;  // Of one BlockCompressor.
};

/// One thread's state.
class BlockCompressor {
 public:
  BlockCompressor() = default;
  BlockCompressor(const BlockCompressor&) = delete;
  BlockCompressor& operator=(const BlockCompressor&) = delete;
  virtual ~BlockCompressor() = default;

  /// Returns the compressed size. `room` holds EncoderSizes::bound.
  virtual std::size_t compress(ConstBytes block, Bytes room) = 0;
};

/// One output. It is the opening, the compressed blocks and the closing.
class Encoder {
 public:
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  virtual EncoderSizes sizes() const = 0;
  virtual std::unique_ptr<BlockCompressor> make_compressor() const = 0;

  virtual std::vector<std::byte> opening() const { return {}; }
  /// Called for each block, in order.
  virtual void note_block(ConstBytes /*compressed*/) {}
  virtual std::vector<std::byte> closing() const = 0;
};

std::unique_ptr<Encoder> make_gzip_encoder(int level);
std::unique_ptr<Encoder> make_zstd_encoder(int level);
std::unique_ptr<Encoder> make_xz_encoder(int level);

}  // namespace vastsort
