#include "spill/frame_codec.hpp"

#include <new>

namespace vastsort {
namespace {

/// Short sorted records are too short for zstd to match, but their columns of bytes are full of repeats.
bool is_stored_by_column(std::size_t record_size) {
  return record_size <= 32;
}

void transpose(const std::byte* from, std::size_t rows, std::size_t columns, std::byte* to) {
  if (rows < columns) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column)
        to[column * rows + row] = from[row * columns + column];
    }
    return;
  }
  // The long loop goes inside.
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t row = 0; row < rows; ++row) to[column * rows + row] = from[row * columns + column];
  }
}

}  // namespace

ConstBytes FrameCodec::compress(ConstBytes records, std::size_t record_size) {
  if (!compressor_) compressor_.reset(ZSTD_createCCtx());
  if (!compressor_) throw std::bad_alloc();
  const std::byte* plain = records.data();
  if (is_stored_by_column(record_size)) {
    columns_.resize(records.size());
    transpose(plain, records.size() / record_size, record_size, columns_.data());
    plain = columns_.data();
  }
  constexpr int fastest_with_entropy_coding = 1;
  const Bytes to = room(records.size() - 1);
  const std::size_t size = ZSTD_compressCCtx(compressor_.get(), to.data(), to.size(), plain, records.size(),
                                             fastest_with_entropy_coding);
  return ZSTD_isError(size) != 0 ? records : to.first(size);
}

Bytes FrameCodec::room(std::size_t bytes) {
  compressed_.resize(bytes);
  return compressed_;
}

bool FrameCodec::decompress(Bytes records, std::size_t record_size) {
  if (!decompressor_) decompressor_.reset(ZSTD_createDCtx());
  if (!decompressor_) throw std::bad_alloc();
  const bool by_column = is_stored_by_column(record_size);
  if (by_column) columns_.resize(records.size());
  const std::size_t size =
      ZSTD_decompressDCtx(decompressor_.get(), by_column ? columns_.data() : records.data(), records.size(),
                          compressed_.data(), compressed_.size());
  if (size != records.size()) return false;
  if (by_column) transpose(columns_.data(), record_size, records.size() / record_size, records.data());
  return true;
}

}  // namespace vastsort
