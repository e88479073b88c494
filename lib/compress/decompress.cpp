#include "compress/decompress.hpp"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <utility>
#include <vector>

#include "compress/decoder_threads.hpp"

namespace vastsort {
namespace {

/// Only frames that fit the input buffer are decoded in parallel, so it grows with the memory.
constexpr std::uint64_t memory_per_input_byte = 16;
constexpr std::uint64_t least_input_bytes = 32 << 10;
constexpr std::uint64_t most_input_bytes = 8 << 20;

/// With a smaller ring, waking the thread takes as long as the decoding that it takes over.
constexpr std::size_t least_ring_bytes = 256 << 10;

/// liblzma's threads need more than the ring does, so the ring gets only this part of the spare memory.
constexpr std::uint64_t xz_spare_per_ring_byte = 4;

std::size_t input_bytes_within(std::uint64_t memory) {
  return std::clamp(memory / memory_per_input_byte, least_input_bytes, most_input_bytes);
}

/// The least total that leaves `memory` after input_bytes_within() has taken its part.
std::uint64_t with_input_buffer(std::uint64_t memory) {
  return memory + std::clamp((memory - 1) / (memory_per_input_byte - 1), least_input_bytes, most_input_bytes);
}

std::uint64_t what_remains(std::uint64_t memory, std::uint64_t taken) {
  return memory - std::min(memory, taken);
}

StreamStart inspect_stream(Codec codec, ConstBytes first) {
  if (codec == Codec::gzip) return inspect_gzip(first);
  return codec == Codec::zstd ? inspect_zstd(first) : inspect_xz(first);
}

/// No valid stream is shorter, so waiting for so much holds nothing back.
std::size_t shortest_stream(Codec codec) {
  if (codec == Codec::gzip) return 20;
  return codec == Codec::zstd ? 8 : 32;
}

/// A copy of whole frames for a fill. It counts in `held` for as long as it lives.
class HeldFrames {
 public:
  using Count = std::atomic<std::uint64_t>;

  HeldFrames(ConstBytes packed, Bytes output, std::shared_ptr<Count> held)
      : packed_(packed.begin(), packed.end()), output_(output), held_(std::move(held)) {
    *held_ += memory(packed);
  }
  HeldFrames(const HeldFrames&) = delete;
  HeldFrames& operator=(const HeldFrames&) = delete;
  ~HeldFrames() { *held_ -= memory(packed_); }

  static std::uint64_t memory(ConstBytes packed) { return packed.size() + frame_decoder_memory; }

  void decode(const Decoder& decoder) const { decoder.decode_frames(packed_, output_); }

 private:
  std::vector<std::byte> packed_;
  Bytes output_;
  std::shared_ptr<Count> held_;
};

class DecompressedStream : public ByteStream {
 public:
  DecompressedStream(Codec codec, std::unique_ptr<ByteStream> compressed, DecoderLimits limits)
      : name_(std::move(limits.name)),
        memory_(what_remains(limits.memory, input_bytes_within(limits.memory))),
        input_(std::move(compressed), std::move(limits.has_arrived), input_bytes_within(limits.memory)) {
    input_.read(shortest_stream(codec));
    const StreamStart start = inspect_stream(codec, input_.unread());
    std::uint64_t spare = what_remains(memory_, start.memory);
    if (start.is_bgzf) memory_for_fills_ = spare;
    if (start.thread_memory != 0 && limits.threads > 1) spare /= xz_spare_per_ring_byte;

    // Only zstd has frames for further threads. Their own memory takes half at most.
    const auto threads = static_cast<unsigned>(
        std::min<std::uint64_t>({limits.threads, codec == Codec::zstd ? limits.threads : 1,
                                 spare / 2 / DecoderThreads::thread_memory}));
    const std::uint64_t for_threads = threads * DecoderThreads::thread_memory;
    const std::size_t ring = std::min<std::uint64_t>(limits.ahead, spare - for_threads);
    const bool decodes_ahead = !start.is_bgzf && threads != 0 && ring >= least_ring_bytes;

    const std::uint64_t for_decoder = decodes_ahead ? memory_ - ring - for_threads : memory_;
    decoder_ = codec == Codec::gzip   ? make_gzip_decoder(name_, for_decoder)
               : codec == Codec::zstd ? make_zstd_decoder(name_, for_decoder)
                                      : make_xz_decoder(name_, for_decoder, limits.threads);
    try {
      if (decodes_ahead) threads_.emplace(input_, *decoder_, ring, threads);
    } catch (const std::system_error&) {
      stop_threads();
    }
  }

  ByteClaim claim(Bytes buffer, std::size_t least) override {
    if (error_) std::rethrow_exception(error_);
    try {
      if (!threads_) return decode_here(buffer, 0, least);
      const Decoded taken = threads_->take(buffer, least);
      if (taken.pause != Pause::for_memory) return {taken.size};
      stop_threads();
      return decode_here(buffer, taken.size, least);
    } catch (...) {
      error_ = std::current_exception();
      throw;
    }
  }

 private:
  /// Their memory goes to the decoder, for a window that is larger than the first.
  void stop_threads() {
    threads_.reset();
    decoder_->raise_memory(memory_);
  }

  /// The first `size` bytes of the buffer are filled already.
  ByteClaim decode_here(Bytes buffer, std::size_t size, std::size_t least) {
    std::vector<std::shared_ptr<HeldFrames>> later;
    while (size < buffer.size()) {
      const Bytes room = buffer.subspan(size);
      const WholeFrames frames =
          memory_for_fills_ ? input_.take_frames(*decoder_, room.size(), room.size()) : WholeFrames();
      if (!frames.packed.empty()) {
        const Bytes output = room.first(frames.plain_bytes);
        if (*held_by_fills_ + HeldFrames::memory(frames.packed) <= *memory_for_fills_) {
          later.push_back(std::make_shared<HeldFrames>(frames.packed, output, held_by_fills_));
        } else {
          decoder_->decode_frames(frames.packed, output);
        }
        size += output.size();
        continue;
      }
      const Decoded decoded = input_.decode(*decoder_, room);
      size += decoded.size;
      if (decoded.pause == Pause::for_memory) {
        throw WindowTooLarge(name_, with_input_buffer(decoder_->memory_needed()));
      }
      if (decoded.pause == Pause::for_input && size < least) {
        input_.read();
      } else if (decoded.pause != Pause::none) {
        break;
      }
    }
    if (later.empty()) return {size};
    return {size, [this, later = std::move(later)]() mutable {
              for (const auto& frames : std::exchange(later, {})) frames->decode(*decoder_);
            }};
  }

  const std::string name_;
  const std::uint64_t memory_;  // All but the input buffer.
  DecoderInput input_;
  std::unique_ptr<Decoder> decoder_;
  std::optional<std::uint64_t> memory_for_fills_;  // Only BGZF states the exact sizes that fills need.
  std::shared_ptr<HeldFrames::Count> held_by_fills_ = std::make_shared<HeldFrames::Count>(0);
  std::exception_ptr error_;
  std::optional<DecoderThreads> threads_;
};

}  // namespace

WindowTooLarge::WindowTooLarge(const std::string& name, std::uint64_t needed)
    : Error(fmt::format("decompressing {} takes {} of memory; give a larger -S", name, format_size(needed))),
      needed_(needed) {}

DecoderNeeds decoder_needs(Codec codec, ConstBytes first, unsigned threads) {
  if (codec == Codec::none) return {0, 0, std::nullopt};
  const StreamStart start = inspect_stream(codec, first);
  std::uint64_t spare = threads == 0 ? 0 : usual_decode_ahead + threads * DecoderThreads::thread_memory;
  if (threads > 1) spare += threads * start.thread_memory;
  return {with_input_buffer(start.memory), with_input_buffer(start.memory + spare), start.stated_size};
}

std::unique_ptr<ByteStream> decompress(Codec codec, std::unique_ptr<ByteStream> compressed,
                                       DecoderLimits limits) {
  if (codec == Codec::none) return compressed;
  return std::make_unique<DecompressedStream>(codec, std::move(compressed), std::move(limits));
}

}  // namespace vastsort
