// Decodes ahead of the reader, into a ring of memory.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "compress/decoder_input.hpp"

namespace vastsort {

/// One thread at a time leads: it has the input and the decoder. It decodes the next piece of a long frame
/// itself, or takes whole frames and passes the lead on before it decodes them. So a single stream starts
/// only one thread. None of them waits for a pipe, which take() does for them, and so they can always be
/// stopped.
class DecoderThreads {
 public:
  /// The stack and the decoder of each thread.
  static constexpr std::size_t thread_memory = frame_decoder_memory + (64 << 10);

  /// Throws std::system_error if not even one thread can be started.
  DecoderThreads(DecoderInput& input, Decoder& decoder, std::size_t ring_bytes, unsigned most_threads);
  ~DecoderThreads();

  /// Fills `buffer`, or stops at a pause. It pauses for input only once it has `least` bytes.
  Decoded take(Bytes buffer, std::size_t least);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Piece {
    Bytes place{};  // All that it holds of the ring.
    ConstBytes unread{};
    bool is_ready = false;
    std::exception_ptr error{};
  };

  void work();
  void lead(Lock& lock);
  void decode_piece(Lock& lock);
  void decode_frames(Lock& lock, const WholeFrames& frames);
  void pass_lead();
  Bytes wait_for_room(Lock& lock, std::size_t bytes);
  Bytes find_room(std::size_t bytes) const;

  DecoderInput& input_;
  Decoder& decoder_;
  const Buffer ring_;
  const std::size_t piece_bytes_;
  unsigned most_threads_;

  std::mutex mutex_;
  std::condition_variable lead_is_free_;
  std::condition_variable room_is_free_;
  std::condition_variable piece_is_ready_;
  std::deque<Piece> pieces_;
  Pause pause_ = Pause::none;  // What follows the pieces. No thread leads during a pause.
  bool is_led_ = false;
  bool is_stopping_ = false;
  unsigned idle_threads_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace vastsort
