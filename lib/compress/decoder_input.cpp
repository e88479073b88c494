#include "compress/decoder_input.hpp"

#include <algorithm>

namespace vastsort {

void DecoderInput::read(std::size_t least) {
  // So much is still in the cache when it is decoded. Reads grow only while a frame is incomplete.
  constexpr std::size_t usual_read = 256 << 10;
  const std::size_t kept = unread_.size();
  if (kept != 0 && unread_.data() != buffer_.data()) std::memmove(buffer_.data(), unread_.data(), kept);
  const std::size_t room = std::min(buffer_.size() - kept, std::max(usual_read, kept));
  const ByteClaim claim = compressed_->claim(buffer_.bytes().subspan(kept, room), least);
  claim.fill();
  unread_ = buffer_.bytes().first(kept + claim.size);
  has_ended_ = claim.size < least;
}

bool DecoderInput::read_if_arrived() {
  if (has_ended_ || unread_.size() == buffer_.size() || !has_arrived()) return false;
  read();
  return true;
}

WholeFrames DecoderInput::take_frames(Decoder& decoder, std::size_t enough, std::size_t most) {
  NextFrame next = decoder.next_frame(unread_);
  while (next.kind == NextFrame::incomplete && read_if_arrived()) next = decoder.next_frame(unread_);

  std::size_t packed = 0;
  std::size_t plain = 0;
  while (next.kind == NextFrame::whole && plain < enough &&
         std::max(packed + next.packed_bytes, plain + next.plain_bytes) <= most) {
    decoder.pass_frame();
    packed += next.packed_bytes;
    plain += next.plain_bytes;
    next = decoder.next_frame(unread_.subspan(packed));
  }
  const WholeFrames frames{unread_.first(packed), plain};
  unread_ = unread_.subspan(packed);
  return frames;
}

Decoded DecoderInput::decode(Decoder& decoder, Bytes output) {
  // Without input, liblzma would wait for its threads when it could start another.
  if (unread_.empty()) read_if_arrived();
  Bytes room = output;
  Pause pause = Pause::none;
  do {
    const std::size_t before = unread_.size() + room.size();
    if (!decoder.decode(unread_, room, has_ended_)) {
      pause = Pause::for_memory;
    } else if (unread_.size() + room.size() < before) {
      if (unread_.empty() && !has_ended_) break;
    } else if (has_ended_) {
      if (!unread_.empty()) decoder.fail_truncated();
      decoder.check_end();
      pause = Pause::at_end;
    } else if (read_if_arrived()) {
      break;
    } else {
      pause = Pause::for_input;
    }
  } while (pause == Pause::none && !room.empty() && decoder.next_frame(unread_).kind == NextFrame::none);
  return {output.size() - room.size(), pause};
}

}  // namespace vastsort
