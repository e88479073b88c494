// liblzma decodes, on threads of its own where the blocks state their sizes.
#include <algorithm>
#include <new>

#include "compress/decoder.hpp"
#include "compress/xz_block_header.hpp"

namespace vastsort {
namespace {

class XzDecoder : public Decoder {
 public:
  XzDecoder(std::string name, std::uint64_t memory, unsigned threads)
      : Decoder(Codec::xz, std::move(name), memory) {
    lzma_mt options{};
    options.flags = LZMA_CONCATENATED;
    options.threads = std::max(threads, 1U);
    options.memlimit_threading = threads > 1 ? memory : 0;
    options.memlimit_stop = memory;
    check(lzma_stream_decoder_mt(&stream_, &options));
  }

  ~XzDecoder() override { lzma_end(&stream_); }

  bool decode(ConstBytes& input, Bytes& output, bool input_ends) override {
    if (has_ended_) return true;
    stream_.next_in = reinterpret_cast<const std::uint8_t*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    stream_.avail_out = output.size();
    action_ = input_ends ? LZMA_FINISH : LZMA_RUN;
    // A call may return while the threads still work. Only LZMA_BUF_ERROR says that they need more input.
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && stream_.avail_in == input.size() && stream_.avail_out == output.size()) {
      result = lzma_code(&stream_, action_);
    }
    input = input.last(stream_.avail_in);
    output = output.last(stream_.avail_out);
    if (result == LZMA_MEMLIMIT_ERROR) return false;
    check(result);
    has_ended_ = result == LZMA_STREAM_END;
    return true;
  }

  void check_end() const override {
    if (!has_ended_) fail_truncated();
  }

  void raise_memory(std::uint64_t bytes) override {
    memory_ = bytes;
    lzma_memlimit_set(&stream_, bytes);
  }

  /// The threaded decoder does not tell what it lacks, so the limit rises in steps until it goes on. With no
  /// room for output, it then allocates the dictionary and does not touch it.
  std::uint64_t memory_needed() override {
    constexpr std::uint64_t least_step = 16 << 10;
    stream_.avail_out = 0;
    do {
      raise_memory(memory_ + std::max(least_step, memory_ / 64));
    } while (lzma_code(&stream_, action_) == LZMA_MEMLIMIT_ERROR);
    return memory_;
  }

 private:
  void check(lzma_ret result) const {
    switch (result) {
      case LZMA_OK:
      case LZMA_STREAM_END:
      case LZMA_BUF_ERROR:
        return;
      case LZMA_MEM_ERROR:
        throw std::bad_alloc();
      case LZMA_OPTIONS_ERROR:
        fail("{} uses a filter or an option that liblzma {} lacks", name_, lzma_version_string());
      default:
        fail_damaged("the compressed data or a checksum is invalid");
    }
  }

  lzma_stream stream_{};
  lzma_action action_ = LZMA_RUN;
  bool has_ended_ = false;
};

}  // namespace

StreamStart inspect_xz(ConstBytes first) {
  const ConstBytes block = first.subspan(std::min<std::size_t>(first.size(), LZMA_STREAM_HEADER_SIZE));
  const std::optional<XzBlockHeader> header = read_xz_block_header(block);
  constexpr std::size_t beside_dictionary = 128 << 10;
  const bool has_no_blocks = !block.empty() && block[0] == std::byte{0};
  if (has_no_blocks) return {.memory = beside_dictionary};
  if (!header) return {.memory = usual_window + beside_dictionary};
  StreamStart start{.memory = header->decoder_memory};
  if (header->plain_bytes != LZMA_VLI_UNKNOWN) start.stated_size = header->plain_bytes;
  // A thread holds all of a block's input and output, which is not worth it for blocks beyond this.
  constexpr std::uint64_t largest_parallel_block = 1 << 30;
  if (std::max(header->plain_bytes, header->unpadded_bytes) <= largest_parallel_block) {
    start.thread_memory = header->decoder_memory + header->unpadded_bytes + 2 * header->plain_bytes;
  }
  return start;
}

std::unique_ptr<Decoder> make_xz_decoder(std::string name, std::uint64_t memory, unsigned threads) {
  return std::make_unique<XzDecoder>(std::move(name), memory, threads);
}

}  // namespace vastsort
