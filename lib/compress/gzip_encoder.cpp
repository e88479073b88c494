// Writes gzip as BGZF, with libdeflate.
#include <libdeflate.h>

#include <algorithm>
#include <new>

#include "compress/bgzf.hpp"
#include "compress/encoder.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// As in bgzip. So much fits a BGZF block even if it does not shrink.
constexpr std::size_t bgzf_plain_bytes = 0xff00;

/// A thread takes this many at once, so that the output gets few and large writes.
constexpr std::size_t bgzf_blocks_at_once = 8;

ConstBytes bgzf_end_marker() {
  return std::as_bytes(std::span(bgzf::end_marker));
}

class BgzfCompressor : public BlockCompressor {
 public:
  explicit BgzfCompressor(int level) : deflater_(libdeflate_alloc_compressor(level)) {
    if (deflater_ == nullptr) throw std::bad_alloc();
  }
  ~BgzfCompressor() override { libdeflate_free_compressor(deflater_); }

  std::size_t compress(ConstBytes block, Bytes room) override {
    std::size_t size = 0;
    for (std::size_t start = 0; start < block.size(); start += bgzf_plain_bytes) {
      size += write_member(block.subspan(start, std::min(bgzf_plain_bytes, block.size() - start)),
                           room.subspan(size, bgzf::largest_block));
    }
    return size;
  }

 private:
  std::size_t write_member(ConstBytes plain, Bytes room) {
    constexpr std::size_t wrapping = bgzf::header_bytes + bgzf::trailer_bytes;
    const std::size_t deflated = libdeflate_deflate_compress(
        deflater_, plain.data(), plain.size(), room.data() + bgzf::header_bytes, room.size() - wrapping);
    if (deflated == 0) fail("internal error: a BGZF block does not fit");
    const Bytes member = room.first(deflated + wrapping);
    copy_bytes(bgzf_end_marker().first(bgzf::header_bytes), member.data());
    write_little_endian(member.size() - 1, member.first(bgzf::header_bytes).last(2));
    write_little_endian(libdeflate_crc32(0, plain.data(), plain.size()),
                        member.last(bgzf::trailer_bytes).first(4));
    write_little_endian(plain.size(), member.last(4));
    return member.size();
  }

  libdeflate_compressor* deflater_;
};

class BgzfEncoder : public Encoder {
 public:
  explicit BgzfEncoder(int level) : level_(level) {}

  EncoderSizes sizes() const override {
    // libdeflate does not tell. From level 10 it keeps all matches of a block, to choose the best path.
    const std::size_t memory = level_ < 10 ? 768 << 10 : 9 << 20;
    return {bgzf_blocks_at_once * bgzf_plain_bytes, bgzf_blocks_at_once * bgzf::largest_block, memory};
  }

  std::unique_ptr<BlockCompressor> make_compressor() const override {
    return std::make_unique<BgzfCompressor>(level_);
  }

  std::vector<std::byte> closing() const override {
    const ConstBytes marker = bgzf_end_marker();
    return {marker.begin(), marker.end()};
  }

 private:
  int level_;
};

}  // namespace

std::unique_ptr<Encoder> make_gzip_encoder(int level) {
  return std::make_unique<BgzfEncoder>(level);
}

}  // namespace vastsort
