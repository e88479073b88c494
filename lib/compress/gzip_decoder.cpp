// ISA-L decodes members of any size piece by piece; libdeflate decodes whole BGZF blocks.
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>

#include <algorithm>
#include <limits>
#include <new>

#include "compress/bgzf.hpp"
#include "compress/decoder.hpp"

namespace vastsort {
namespace {

/// libdeflate's tables take about a third of this.
constexpr std::size_t gzip_decoder_memory = sizeof(inflate_state) + (32 << 10);

class GzipDecoder : public Decoder {
 public:
  GzipDecoder(std::string name, std::uint64_t memory) : Decoder(Codec::gzip, std::move(name), memory) {
    isal_inflate_init(&state_);
  }

  bool decode(ConstBytes& input, Bytes& output, bool /*input_ends*/) override {
    if (memory_ < gzip_decoder_memory) return false;
    if (is_in_member()) {
      const std::size_t before = input.size() + output.size();
      inflate(input, output);
      // A member can end on bytes that ISA-L took earlier, and that is no want of input.
      if (is_in_member() || input.size() + output.size() < before) return true;
    }
    if (place_ == Place::after_member && !input.empty() && input[0] == std::byte{0}) place_ = Place::padding;
    if (place_ == Place::padding) {
      if (std::ranges::any_of(input, [](std::byte byte) { return byte != std::byte{0}; })) {
        fail_foreign_bytes();
      }
      input = input.last(0);
    } else if (start_member(input)) {
      inflate(input, output);
    }
    return true;
  }

  void check_end() const override {
    if (place_ == Place::start || is_in_member()) fail_truncated();
    if (lacks_end_marker_) fail("{} is truncated: it lacks the marker that ends a BGZF file", name_);
  }

  std::uint64_t memory_needed() override { return gzip_decoder_memory; }

  NextFrame next_frame(ConstBytes input) const override {
    if (is_in_member() || place_ == Place::padding || memory_ < gzip_decoder_memory) return {};
    if (input.size() < bgzf::header_bytes) return {NextFrame::incomplete};
    if (!bgzf::starts_block(input)) return {};
    const std::size_t packed = block_size(input);
    if (packed > input.size()) return {NextFrame::incomplete};
    if (packed < bgzf::end_marker.size()) return {};
    const std::size_t plain = read_little_endian(input.first(packed).last(4));
    // An empty block is left to decode(), which takes it as the end marker.
    if (plain == 0 || plain > bgzf::largest_block) return {};
    return {NextFrame::whole, packed, plain};
  }

  void pass_frame() override {
    place_ = Place::after_member;
    lacks_end_marker_ = true;
  }

  std::size_t decode_frames(ConstBytes frames, Bytes output) const override {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!decompressor) throw std::bad_alloc();
    std::size_t size = 0;
    while (!frames.empty()) {
      const std::size_t packed = block_size(frames);
      std::size_t used = 0;
      std::size_t made = 0;
      const auto result =
          libdeflate_gzip_decompress_ex(decompressor.get(), frames.data(), packed, output.data() + size,
                                        output.size() - size, &used, &made);
      if (result != LIBDEFLATE_SUCCESS || used != packed) fail_damaged("a BGZF block is invalid");
      frames = frames.subspan(packed);
      size += made;
    }
    return size;
  }

 private:
  enum class Place { start, header, body, after_member, padding };

  static std::size_t block_size(ConstBytes block) {
    return read_little_endian(block.first(bgzf::header_bytes).last(2)) + 1;
  }

  bool is_in_member() const { return place_ == Place::header || place_ == Place::body; }

  /// Returns false if too little has arrived. Even an empty member is longer than a BGZF header.
  bool start_member(ConstBytes input) {
    if (input.empty()) return false;
    const std::size_t signature_bytes = std::min<std::size_t>(input.size(), 2);
    if (std::memcmp(input.data(), bgzf::end_marker.data(), signature_bytes) != 0) fail_foreign_bytes();
    if (input.size() < bgzf::header_bytes) return false;
    constexpr std::byte reserved_flags{0xE0};
    if ((input[3] & reserved_flags) != std::byte{0}) fail_damaged("a header has unknown flags");
    isal_inflate_reset(&state_);
    isal_gzip_header_init(&header_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    is_bgzf_ = bgzf::starts_block(input);
    place_ = Place::header;
    return true;
  }

  void inflate(ConstBytes& input, Bytes& output) {
    constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
    const std::size_t offered = std::min(input.size(), most);
    const std::size_t room = std::min(output.size(), most);
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(input.data()));
    state_.avail_in = offered;
    state_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    state_.avail_out = room;
    if (place_ == Place::header) {
      const int result = isal_read_gzip_header(&state_, &header_);
      if (result < 0) fail_damaged("a header is invalid");
      if (result == ISAL_DECOMP_OK) place_ = Place::body;
    }
    if (place_ == Place::body) {
      const int result = isal_inflate(&state_);
      if (result == ISAL_INCORRECT_CHECKSUM) fail_damaged("a checksum does not match");
      if (result != ISAL_DECOMP_OK) fail_damaged("the compressed data is invalid");
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        place_ = Place::after_member;
        lacks_end_marker_ = is_bgzf_ && state_.total_out != 0;
      }
    }
    input = input.subspan(offered - state_.avail_in);
    output = output.subspan(room - state_.avail_out);
  }

  inflate_state state_{};
  isal_gzip_header header_{};
  Place place_ = Place::start;
  bool is_bgzf_ = false;
  bool lacks_end_marker_ = false;
};

}  // namespace

StreamStart inspect_gzip(ConstBytes first) {
  return {.memory = gzip_decoder_memory, .is_bgzf = bgzf::starts_block(first)};
}

std::unique_ptr<Decoder> make_gzip_decoder(std::string name, std::uint64_t memory) {
  return std::make_unique<GzipDecoder>(std::move(name), memory);
}

}  // namespace vastsort
