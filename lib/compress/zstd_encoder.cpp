// Writes zstd as independent frames, each with its size and a checksum.
#include <zstd.h>
#include <zstd_errors.h>

#include <new>

#include "compress/encoder.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

class ZstdCompressor : public BlockCompressor {
 public:
  explicit ZstdCompressor(int level) {
    if (!context_) throw std::bad_alloc();
    checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level));
    checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1));
  }

  std::size_t compress(ConstBytes block, Bytes room) override {
    return checked(ZSTD_compress2(context_.get(), room.data(), room.size(), block.data(), block.size()));
  }

 private:
  static std::size_t checked(std::size_t result) {
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_isError(result) != 0) fail("internal error: zstd: {}", ZSTD_getErrorName(result));
    return result;
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

class ZstdEncoder : public Encoder {
 public:
  explicit ZstdEncoder(int level) : level_(level) {}

  /// The quick levels get frames that stay in the cache, and the others frames in which a longer search pays.
  /// The stable interface does not tell a context's size beforehand, so a test checks these.
  EncoderSizes sizes() const override {
    const std::size_t block = level_ <= 3 ? 512 << 10 : 4 << 20;
    const std::size_t memory_mib = level_ <= 3 ? 2 : level_ <= 6 ? 6 : level_ <= 9 ? 16 : 68;
    return {block, ZSTD_compressBound(block), memory_mib << 20};
  }

  std::unique_ptr<BlockCompressor> make_compressor() const override {
    return std::make_unique<ZstdCompressor>(level_);
  }

  void note_block(ConstBytes /*compressed*/) override { has_frames_ = true; }

  /// A stream needs one frame at least.
  std::vector<std::byte> closing() const override {
    if (has_frames_) return {};
    std::vector<std::byte> frame(ZSTD_compressBound(0));
    frame.resize(ZstdCompressor(level_).compress({}, frame));
    return frame;
  }

 private:
  int level_;
  bool has_frames_ = false;
};

}  // namespace

std::unique_ptr<Encoder> make_zstd_encoder(int level) {
  return std::make_unique<ZstdEncoder>(level);
}

}  // namespace vastsort
