// The compressed bytes that have been read and not yet decoded.
#pragma once

#include <functional>
#include <memory>

#include "compress/decoder.hpp"
#include "io/byte_stream.hpp"
#include "runtime/buffer.hpp"

namespace vastsort {

/// Why decoding cannot go on.
enum class Pause { none, for_input, for_memory, at_end };

struct Decoded {
  std::size_t size = 0;
  Pause pause = Pause::none;
};

/// Frames that follow each other, for Decoder::decode_frames().
struct WholeFrames {
  ConstBytes packed{};
  std::size_t plain_bytes = 0;  // As in NextFrame.
};

/// For one thread at a time. Only read() ever waits for another process.
class DecoderInput {
 public:
  DecoderInput(std::unique_ptr<ByteStream> compressed, std::function<bool()> has_arrived,
               std::size_t capacity)
      : compressed_(std::move(compressed)), has_arrived_(std::move(has_arrived)), buffer_(capacity) {}

  ConstBytes unread() const { return unread_; }

  /// Whether read() would come back at once.
  bool has_arrived() const { return has_arrived_ && has_arrived_(); }

  /// Waits for `least` more bytes, or for the end.
  void read(std::size_t least = 1);

  /// Takes frames until they hold `enough`, but not more than `most`, either packed or plain. They are valid
  /// until the next call. If there are none, the next bytes are for decode().
  WholeFrames take_frames(Decoder& decoder, std::size_t enough, std::size_t most);

  /// Fills `output`, which is not empty, or stops early at a pause, at a frame or for want of a read.
  Decoded decode(Decoder& decoder, Bytes output);

 private:
  bool read_if_arrived();

  std::unique_ptr<ByteStream> compressed_;
  std::function<bool()> has_arrived_;
  Buffer buffer_;
  ConstBytes unread_;
  bool has_ended_ = false;
};

}  // namespace vastsort
