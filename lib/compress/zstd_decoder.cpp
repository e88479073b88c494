// libzstd decodes. The headers (RFC 8878) are read here as well, because its stable interface tells neither
// the size of a window nor a bound on a frame that does not state its size.
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <new>

#include "compress/decoder.hpp"
#include "compress/little_endian.hpp"

namespace vastsort {
namespace {

constexpr std::size_t zstd_magic_bytes = 4;
constexpr std::size_t zstd_skippable_header_bytes = 8;

/// Beside the window: the context, a block of input, and two of output.
constexpr std::size_t zstd_fixed_memory = frame_decoder_memory + 3 * ZSTD_BLOCKSIZE_MAX;

struct ZstdHeader {
  enum Kind { incomplete, foreign, skippable, frame };
  Kind kind = incomplete;
  std::uint64_t bytes = 0;  // Of the header, or of all of a skippable frame.
  std::uint64_t window = 0;
  std::optional<std::uint64_t> content_size{};
  bool has_checksum = false;

  std::uint64_t memory() const { return zstd_fixed_memory + std::min(window, content_size.value_or(window)); }
};

ZstdHeader read_zstd_header(ConstBytes input) {
  if (input.size() < zstd_magic_bytes) return {};
  const std::uint64_t magic = read_little_endian(input.first(zstd_magic_bytes));
  if ((magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    if (input.size() < zstd_skippable_header_bytes) return {};
    const std::uint64_t length = read_little_endian(input.subspan(zstd_magic_bytes, 4));
    return {ZstdHeader::skippable, zstd_skippable_header_bytes + length};
  }
  if (magic != ZSTD_MAGICNUMBER) return {ZstdHeader::foreign};

  // The library answers with an error until the header is whole, and for the reserved bit.
  const auto content_size = ZSTD_getFrameContentSize(input.data(), input.size());
  constexpr std::size_t longest_header = 18;
  if (content_size == ZSTD_CONTENTSIZE_ERROR) {
    return {input.size() < longest_header ? ZstdHeader::incomplete : ZstdHeader::foreign};
  }
  const auto flags = static_cast<unsigned>(input[zstd_magic_bytes]);
  const bool is_single_segment = (flags & 0x20) != 0;
  constexpr std::array dictionary_id_bytes{0U, 1U, 2U, 4U};
  const std::array content_size_bytes{is_single_segment ? 1U : 0U, 2U, 4U, 8U};
  ZstdHeader header{ZstdHeader::frame};
  header.bytes = zstd_magic_bytes + (is_single_segment ? 1 : 2) + dictionary_id_bytes[flags & 3] +
                 content_size_bytes[flags >> 6];
  header.has_checksum = (flags & 4) != 0;
  if (content_size != ZSTD_CONTENTSIZE_UNKNOWN) header.content_size = content_size;
  if (is_single_segment) {
    // The library refuses a larger one. The cap keeps the sums that use the window from overflowing.
    constexpr std::uint64_t beyond_any_window = std::uint64_t{1} << 40;
    header.window = std::min<std::uint64_t>(content_size, beyond_any_window);
  } else {
    const auto descriptor = static_cast<unsigned>(input[zstd_magic_bytes + 1]);
    header.window = std::uint64_t{8 + (descriptor & 7)} << (7 + (descriptor >> 3));
  }
  return header;
}

NextFrame measure_zstd_frame(const ZstdHeader& header, ConstBytes input) {
  constexpr std::size_t block_header_bytes = 3;
  constexpr unsigned repeated_byte = 1;
  constexpr unsigned compressed = 2;
  std::size_t packed = header.bytes;
  std::size_t plain = 0;
  for (bool is_last = false; !is_last;) {
    if (packed + block_header_bytes > input.size()) return {NextFrame::incomplete};
    const std::uint64_t block = read_little_endian(input.subspan(packed, block_header_bytes));
    is_last = (block & 1) != 0;
    const unsigned type = block >> 1 & 3;
    const std::size_t size = block >> 3;
    packed += block_header_bytes + (type == repeated_byte ? 1 : size);
    plain += type == compressed ? ZSTD_BLOCKSIZE_MAX : size;
  }
  if (header.has_checksum) packed += 4;
  if (packed > input.size()) return {NextFrame::incomplete};
  return {NextFrame::whole, packed, std::min<std::uint64_t>(plain, header.content_size.value_or(plain))};
}

class ZstdDecoder : public Decoder {
 public:
  ZstdDecoder(std::string name, std::uint64_t memory) : Decoder(Codec::zstd, std::move(name), memory) {}

  bool decode(ConstBytes& input, Bytes& output, bool /*input_ends*/) override {
    if (!is_in_frame_) {
      const ZstdHeader header = read_zstd_header(input);
      if (header.kind == ZstdHeader::incomplete) return true;
      if (header.kind == ZstdHeader::foreign) fail_damaged("a frame should start where other bytes are");
      needed_ = header.memory();
      if (needed_ > memory_) return false;
    }
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    is_in_frame_ = checked(ZSTD_decompressStream(context_.get(), &to, &from)) != 0;
    has_started_ = true;
    input = input.subspan(from.pos);
    output = output.subspan(to.pos);
    return true;
  }

  void check_end() const override {
    if (!has_started_ || is_in_frame_) fail_truncated();
  }

  std::uint64_t memory_needed() override { return needed_; }

  NextFrame next_frame(ConstBytes input) const override {
    if (is_in_frame_) return {};
    const ZstdHeader header = read_zstd_header(input);
    if (header.kind == ZstdHeader::incomplete) return {NextFrame::incomplete};
    // A whole frame needs no window, but a refusal must not depend on how much of a pipe has arrived.
    if (header.kind != ZstdHeader::frame || header.memory() > memory_) return {};
    return measure_zstd_frame(header, input);
  }

  void pass_frame() override { has_started_ = true; }

  std::size_t decode_frames(ConstBytes frames, Bytes output) const override {
    return checked(ZSTD_decompressDCtx(make_context().get(), output.data(), output.size(), frames.data(),
                                       frames.size()));
  }

 private:
  using Context = std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>;

  static Context make_context() {
    Context context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!context) throw std::bad_alloc();
    const int largest_window = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;
    ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, largest_window);
    return context;
  }

  std::size_t checked(std::size_t result) const {
    switch (ZSTD_getErrorCode(result)) {
      case ZSTD_error_no_error:
        return result;
      case ZSTD_error_memory_allocation:
        throw std::bad_alloc();
      case ZSTD_error_dictionary_wrong:
        fail("{} was compressed with a dictionary; decompress it with zstd -D first", name_);
      default:
        fail_damaged(ZSTD_getErrorName(result));
    }
  }

  Context context_ = make_context();
  bool has_started_ = false;
  bool is_in_frame_ = false;
  std::uint64_t needed_ = 0;
};

}  // namespace

StreamStart inspect_zstd(ConstBytes first) {
  ZstdHeader header = read_zstd_header(first);
  while (header.kind == ZstdHeader::skippable && header.bytes <= first.size()) {
    first = first.subspan(header.bytes);
    header = read_zstd_header(first);
  }
  if (header.kind != ZstdHeader::frame) return {.memory = zstd_fixed_memory + usual_window};
  return {.memory = header.memory(), .stated_size = header.content_size};
}

std::unique_ptr<Decoder> make_zstd_decoder(std::string name, std::uint64_t memory) {
  return std::make_unique<ZstdDecoder>(std::move(name), memory);
}

}  // namespace vastsort
