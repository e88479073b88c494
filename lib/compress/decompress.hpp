// Reading gzip, zstd and xz.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "compress/codec.hpp"
#include "io/byte_stream.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

/// Enough for 16 threads to work on frames of a MiB, and for a single stream to run on while a chunk is
/// sorted.
constexpr std::size_t usual_decode_ahead = 32 << 20;

struct DecoderLimits {
  std::string name;      // As messages show it, with its quotes.
  std::uint64_t memory;  // A cap. It uses only what the stream's windows and `ahead` call for.

  /// With none, or with little memory, claim() decodes straight into the caller's buffer. BGZF needs none:
  /// its blocks are decoded by the claims' fills.
  unsigned threads = 0;

  /// Whether a claim of one byte of the compressed stream would come back at once: always for a file, and as
  /// poll() says for a pipe. A wrong "no" costs only speed. Without it, the compressed stream is read only
  /// when a claim cannot be met otherwise. It and that stream are called from any thread, but from one at a
  /// time.
  std::function<bool()> has_arrived{};

  /// The most decoded bytes that the threads hold.
  std::size_t ahead = usual_decode_ahead;
};

/// A frame needs more than DecoderLimits::memory.
class WindowTooLarge : public Error {
 public:
  WindowTooLarge(const std::string& name, std::uint64_t needed);

  /// A value of DecoderLimits::memory that is enough for that frame.
  std::uint64_t needed() const { return needed_; }

 private:
  std::uint64_t needed_;
};

struct DecoderNeeds {
  std::uint64_t least_memory;   // A later frame may need more.
  std::uint64_t useful_memory;  // With the usual value of DecoderLimits::ahead.

  /// The decompressed size of the first zstd frame or xz block. Others may follow it, so this is only a hint.
  std::optional<std::uint64_t> stated_size;
};

/// So many bytes hold the header of any first frame, unless long skippable frames come before it.
constexpr std::size_t decoder_needs_bytes = 2 << 10;

/// If `first` is too short to tell, it assumes a window of 8 MiB.
DecoderNeeds decoder_needs(Codec codec, ConstBytes first, unsigned threads);

/// Waits for the first header and starts to decode. Damage fails a claim before the end is reported, except
/// that damage inside a BGZF block may fail the fill of the claim that holds it instead.
std::unique_ptr<ByteStream> decompress(Codec codec, std::unique_ptr<ByteStream> compressed,
                                       DecoderLimits limits);

}  // namespace vastsort
