// What decompression asks of each format.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "compress/codec.hpp"
#include "io/sink.hpp"
#include "runtime/message.hpp"

namespace vastsort {

/// What the first bytes of a stream tell. Later frames may differ.
struct StreamStart {
  std::uint64_t memory = 0;         // For Decoder::decode(), window included.
  std::uint64_t thread_memory = 0;  // For each thread of the library's own, if it can use any.
  std::optional<std::uint64_t> stated_size{};
  bool is_bgzf = false;
};

/// Whether the next bytes can be decoded apart from all others.
struct NextFrame {
  enum Kind { none, incomplete, whole };
  Kind kind = none;
  std::size_t packed_bytes = 0;
  std::size_t plain_bytes = 0;  // Exact for BGZF, and otherwise an upper bound.
};

class Decoder {
 public:
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// Decodes up to the end of a frame at most, and drops what it used from both spans. If neither shrinks, it
  /// needs more input. Returns false if it cannot go on within its memory.
  virtual bool decode(ConstBytes& input, Bytes& output, bool input_ends) = 0;

  /// Fails unless the stream may end here, given that the input is used up.
  virtual void check_end() const = 0;

  virtual void raise_memory(std::uint64_t bytes) { memory_ = bytes; }

  /// After decode() has returned false: how much would do. The decoder is of no further use.
  virtual std::uint64_t memory_needed() { return memory_; }

  virtual NextFrame next_frame(ConstBytes /*input*/) const { return {}; }

  /// Notes that a whole frame was taken from the input, for decode_frames().
  virtual void pass_frame() {}

  /// Decodes whole frames and returns their size. It may run on many threads, beside all the other calls.
  virtual std::size_t decode_frames(ConstBytes /*frames*/, Bytes /*output*/) const { return 0; }

  [[noreturn]] void fail_truncated() const {
    fail("{} is truncated: its {} data ends too soon", name_, codec_name(codec_));
  }

 protected:
  Decoder(Codec codec, std::string name, std::uint64_t memory)
      : codec_(codec), name_(std::move(name)), memory_(memory) {}

  [[noreturn]] void fail_damaged(std::string_view cause) const {
    fail("{} is damaged: {} ({})", name_, cause, codec_name(codec_));
  }
  [[noreturn]] void fail_foreign_bytes() const { fail_damaged("other bytes follow the compressed data"); }

  const Codec codec_;
  const std::string name_;
  std::uint64_t memory_;
};

/// An upper bound on what one call of decode_frames() allocates.
constexpr std::size_t frame_decoder_memory = 192 << 10;

/// For a stream whose first bytes do not tell: the window of xz by default, and of zstd up to level 19.
constexpr std::size_t usual_window = 8 << 20;

StreamStart inspect_gzip(ConstBytes first);
StreamStart inspect_zstd(ConstBytes first);
StreamStart inspect_xz(ConstBytes first);

std::unique_ptr<Decoder> make_gzip_decoder(std::string name, std::uint64_t memory);
std::unique_ptr<Decoder> make_zstd_decoder(std::string name, std::uint64_t memory);
std::unique_ptr<Decoder> make_xz_decoder(std::string name, std::uint64_t memory, unsigned threads);

}  // namespace vastsort
