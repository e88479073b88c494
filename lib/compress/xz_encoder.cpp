// Writes xz as one stream of blocks that state their sizes, so that they can be decoded in parallel too.
#include <algorithm>
#include <new>

#include "compress/encoder.hpp"
#include "compress/xz_block_header.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

void expect_from_lzma(lzma_ret result, lzma_ret expected = LZMA_OK) {
  if (result == LZMA_MEM_ERROR) throw std::bad_alloc();
  if (result != expected) fail("internal error: liblzma returned {}", static_cast<int>(result));
}

std::uint8_t* as_lzma_bytes(Bytes bytes) {
  return reinterpret_cast<std::uint8_t*>(bytes.data());
}

/// The filters point into the object.
struct XzPreset {
  explicit XzPreset(int level) {
    if (lzma_lzma_preset(&options, level) != 0) fail("internal error: xz has no level {}", level);
  }
  XzPreset(const XzPreset&) = delete;
  XzPreset& operator=(const XzPreset&) = delete;

  lzma_options_lzma options{};
  std::array<lzma_filter, 2> filters{{{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, nullptr}}};
};

/// Unlike lzma_block_buffer_encode(), a stream keeps its memory from one block to the next.
class XzCompressor : public BlockCompressor {
 public:
  explicit XzCompressor(int level) : preset_(level) {}
  ~XzCompressor() override { lzma_end(&stream_); }

  std::size_t compress(ConstBytes block, Bytes room) override {
    lzma_block header{};
    header.check = xz_check;
    header.filters = preset_.filters.data();
    // These keep room in the header for the real sizes, which the encoder puts in their place.
    header.compressed_size = room.size();
    header.uncompressed_size = block.size();
    expect_from_lzma(lzma_block_header_size(&header));
    expect_from_lzma(lzma_block_encoder(&stream_, &header));
    stream_.next_in = reinterpret_cast<const std::uint8_t*>(block.data());
    stream_.avail_in = block.size();
    stream_.next_out = as_lzma_bytes(room) + header.header_size;
    stream_.avail_out = room.size() - header.header_size;
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK) result = lzma_code(&stream_, LZMA_FINISH);
    expect_from_lzma(result, LZMA_STREAM_END);
    expect_from_lzma(lzma_block_header_encode(&header, as_lzma_bytes(room)));
    return room.size() - stream_.avail_out;
  }

 private:
  XzPreset preset_;
  lzma_stream stream_{};
};

class XzEncoder : public Encoder {
 public:
  explicit XzEncoder(int level) : level_(level), index_(lzma_index_init(nullptr)) {
    if (index_ == nullptr) throw std::bad_alloc();
  }
  ~XzEncoder() override { lzma_index_end(index_, nullptr); }

  EncoderSizes sizes() const override {
    const XzPreset preset(level_);
    // Each block starts with an empty dictionary, and should make use of a full one.
    const std::size_t block = std::max<std::size_t>(1 << 20, 2 * preset.options.dict_size);
    // What does not shrink is stored in chunks of up to 64 KiB, with a few bytes of header each.
    const std::size_t bound = block + block / 128;
    return {block, bound, lzma_raw_encoder_memusage(preset.filters.data())};
  }

  std::unique_ptr<BlockCompressor> make_compressor() const override {
    return std::make_unique<XzCompressor>(level_);
  }

  std::vector<std::byte> opening() const override {
    std::vector<std::byte> bytes(LZMA_STREAM_HEADER_SIZE);
    const lzma_stream_flags flags = stream_flags();
    expect_from_lzma(lzma_stream_header_encode(&flags, as_lzma_bytes(bytes)));
    return bytes;
  }

  void note_block(ConstBytes compressed) override {
    const XzBlockHeader header = read_xz_block_header(compressed).value();
    expect_from_lzma(lzma_index_append(index_, nullptr, header.unpadded_bytes, header.plain_bytes));
  }

  std::vector<std::byte> closing() const override {
    const lzma_stream_flags flags = stream_flags();
    std::vector<std::byte> bytes(flags.backward_size + LZMA_STREAM_HEADER_SIZE);
    std::size_t size = 0;
    expect_from_lzma(lzma_index_buffer_encode(index_, as_lzma_bytes(bytes), &size, bytes.size()));
    expect_from_lzma(lzma_stream_footer_encode(&flags, as_lzma_bytes(bytes) + size));
    return bytes;
  }

 private:
  lzma_stream_flags stream_flags() const {
    lzma_stream_flags flags{};
    flags.check = xz_check;
    flags.backward_size = lzma_index_size(index_);
    return flags;
  }

  int level_;
  lzma_index* index_;
};

}  // namespace

std::unique_ptr<Encoder> make_xz_encoder(int level) {
  return std::make_unique<XzEncoder>(level);
}

}  // namespace vastsort
