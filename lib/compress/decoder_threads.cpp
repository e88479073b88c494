#include "compress/decoder_threads.hpp"

#include <algorithm>
#include <system_error>

namespace vastsort {
namespace {

/// Long enough that handing a piece over costs nothing beside decoding it.
constexpr std::size_t usual_piece_bytes = 256 << 10;

/// Even the shortest piece holds this much of the ring, which bounds the length of the queue.
constexpr std::size_t least_piece_bytes = 4 << 10;

/// Runs `work` outside the lock, and returns what it throws.
template <class Work>
std::exception_ptr run_unlocked(std::unique_lock<std::mutex>& lock, const Work& work) {
  std::exception_ptr error;
  lock.unlock();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  return error;
}

template <class Work>
void run_unlocked_or_throw(std::unique_lock<std::mutex>& lock, const Work& work) {
  if (const std::exception_ptr error = run_unlocked(lock, work)) std::rethrow_exception(error);
}

}  // namespace

DecoderThreads::DecoderThreads(DecoderInput& input, Decoder& decoder, std::size_t ring_bytes,
                               unsigned most_threads)
    : input_(input),
      decoder_(decoder),
      ring_(ring_bytes),
      piece_bytes_(std::min(usual_piece_bytes, ring_bytes / 4)),
      most_threads_(most_threads) {
  threads_.reserve(most_threads);
  const Lock lock(mutex_);
  threads_.emplace_back([this] { work(); });
}

DecoderThreads::~DecoderThreads() {
  {
    const Lock lock(mutex_);
    is_stopping_ = true;
  }
  lead_is_free_.notify_all();
  room_is_free_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

Decoded DecoderThreads::take(Bytes buffer, std::size_t least) {
  Lock lock(mutex_);
  std::size_t size = 0;
  while (size < buffer.size()) {
    piece_is_ready_.wait(lock, [&] { return pieces_.empty() ? pause_ != Pause::none : pieces_[0].is_ready; });
    if (pause_ == Pause::for_input && ((pieces_.empty() && size < least) || input_.has_arrived())) {
      run_unlocked_or_throw(lock, [&] { input_.read(); });
      pause_ = Pause::none;
      lead_is_free_.notify_one();
      continue;
    }
    if (pieces_.empty()) return {size, pause_};

    Piece& piece = pieces_.front();
    if (piece.error) std::rethrow_exception(piece.error);
    const ConstBytes part = piece.unread.first(std::min(piece.unread.size(), buffer.size() - size));
    run_unlocked_or_throw(lock, [&] { copy_bytes(part, buffer.data() + size); });
    size += part.size();
    piece.unread = piece.unread.subspan(part.size());
    if (piece.unread.empty()) {
      pieces_.pop_front();
      room_is_free_.notify_one();
    }
  }
  return {size};
}

void DecoderThreads::work() {
  Lock lock(mutex_);
  while (true) {
    ++idle_threads_;
    lead_is_free_.wait(lock, [&] { return is_stopping_ || (!is_led_ && pause_ == Pause::none); });
    --idle_threads_;
    if (is_stopping_) return;
    is_led_ = true;
    try {
      lead(lock);
    } catch (...) {
      pieces_.push_back({.is_ready = true, .error = std::current_exception()});
      pause_ = Pause::at_end;
    }
    piece_is_ready_.notify_one();
  }
}

void DecoderThreads::lead(Lock& lock) {
  WholeFrames frames;
  run_unlocked_or_throw(lock, [&] { frames = input_.take_frames(decoder_, piece_bytes_, ring_.size() / 2); });
  if (frames.packed.empty()) {
    decode_piece(lock);
  } else {
    decode_frames(lock, frames);
  }
}

void DecoderThreads::decode_piece(Lock& lock) {
  const Bytes room = wait_for_room(lock, piece_bytes_);
  if (is_stopping_) return;
  Decoded decoded;
  run_unlocked_or_throw(lock, [&] { decoded = input_.decode(decoder_, room); });
  if (decoded.size != 0) {
    pieces_.push_back(
        {room.first(std::max(decoded.size, least_piece_bytes)), room.first(decoded.size), true});
  }
  pause_ = decoded.pause;
  is_led_ = false;
}

void DecoderThreads::decode_frames(Lock& lock, const WholeFrames& frames) {
  const Bytes room =
      wait_for_room(lock, std::max(frames.plain_bytes + frames.packed.size(), least_piece_bytes));
  if (is_stopping_) return;
  // The next leader reads over the input, so the frames move in behind the place of their contents.
  const Bytes plain = room.first(frames.plain_bytes);
  const Bytes packed = room.last(frames.packed.size());
  run_unlocked_or_throw(lock, [&] { copy_bytes(frames.packed, packed.data()); });
  Piece& piece = pieces_.emplace_back(Piece{room});
  pass_lead();
  std::size_t size = 0;
  piece.error = run_unlocked(lock, [&] { size = decoder_.decode_frames(packed, plain); });
  piece.unread = plain.first(size);
  piece.is_ready = true;
}

void DecoderThreads::pass_lead() {
  is_led_ = false;
  lead_is_free_.notify_one();
  if (is_stopping_ || idle_threads_ != 0 || threads_.size() >= most_threads_) return;
  try {
    threads_.emplace_back([this] { work(); });
  } catch (const std::exception&) {
    most_threads_ = threads_.size();  // Those that run can do all the work.
  }
}

Bytes DecoderThreads::wait_for_room(Lock& lock, std::size_t bytes) {
  room_is_free_.wait(lock, [&] { return is_stopping_ || !find_room(bytes).empty(); });
  return find_room(bytes);
}

Bytes DecoderThreads::find_room(std::size_t bytes) const {
  const Bytes ring = ring_.bytes();
  if (pieces_.empty()) return ring.first(bytes);
  const std::size_t oldest = pieces_.front().place.data() - ring.data();
  const std::size_t end = pieces_.back().place.data() + pieces_.back().place.size() - ring.data();
  const bool has_wrapped = end <= oldest;
  if (end + bytes <= (has_wrapped ? oldest : ring.size())) return ring.subspan(end, bytes);
  return !has_wrapped && bytes <= oldest ? ring.first(bytes) : Bytes();
}

}  // namespace vastsort
