// Compression of a run's frames.
#pragma once

#include <zstd.h>

#include <memory>
#include <vector>

#include "io/sink.hpp"

namespace vastsort {

/// One thread's zstd state and buffers.
class FrameCodec {
 public:
  /// An upper bound, for the plan.
  static constexpr std::size_t memory(std::size_t frame_bytes) { return 2 * frame_bytes + (512 << 10); }

  /// The compressed frame, valid until the next call; or `records` if compression gains nothing.
  ConstBytes compress(ConstBytes records, std::size_t record_size);

  /// Where to put a compressed frame for decompress().
  Bytes room(std::size_t bytes);

  /// Returns false if the frame in room() is damaged.
  bool decompress(Bytes records, std::size_t record_size);

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_{nullptr, ZSTD_freeCCtx};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor_{nullptr, ZSTD_freeDCtx};
  std::vector<std::byte> columns_;
  std::vector<std::byte> compressed_;
};

}  // namespace vastsort
