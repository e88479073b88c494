#include "input/lookahead.hpp"

#include "runtime/byte_builder.hpp"

namespace vastsort {
namespace {

constexpr std::size_t first_look = 512;  // It settles nearly all binary files.

}  // namespace

void Lookahead::read_some(std::size_t most_at_hand) {
  const std::size_t wanted = most_at_hand - at_hand().size();
  memory_.resize(std::max(memory_.size(), end_ + wanted + slack_bytes));
  const ByteClaim claim = inner_->claim(std::as_writable_bytes(std::span(memory_)).subspan(end_, wanted), 1);
  claim.fill();
  end_ += claim.size;
  ended_ = claim.size == 0;
}

void Lookahead::drop(std::size_t size) {
  start_ += size;
  if (start_ < end_) return;
  std::string().swap(memory_);
  start_ = end_ = 0;
}

Codec Lookahead::codec() {
  while (true) {
    if (const std::optional<Codec> found = codec_of(at_hand(), ended_)) return *found;
    read_some(at_hand().size() < first_look ? first_look : content_sample_size);
  }
}

ContentKind Lookahead::kind() {
  while (true) {
    const bool is_final = ended_ || (!patient_ && !at_hand().empty());
    if (const std::optional<ContentKind> found = content_kind(at_hand(), is_final)) return *found;
    read_some(at_hand().size() < first_look ? first_look : content_sample_size);
  }
}

bool Lookahead::starts_with(std::string_view magic) {
  while (!ended_ && at_hand().size() < magic.size() && magic.starts_with(at_hand())) read_some(first_look);
  return at_hand().starts_with(magic);
}

std::string_view Lookahead::peek(std::size_t size) {
  while (!ended_ && at_hand().size() < size) read_some(size);
  memory_.resize(std::max(memory_.size(), end_ + slack_bytes));
  return at_hand().substr(0, size);
}

std::string_view Lookahead::sample() {
  if (!patient_ && !ended_ && at_hand().empty()) read_some(content_sample_size);
  return peek(patient_ ? content_sample_size : std::min(at_hand().size(), content_sample_size));
}

std::string Lookahead::take(std::size_t size) {
  std::string taken(peek(size));
  drop(taken.size());
  taken_ += taken.size();
  return taken;
}

void Lookahead::put_back(ConstBytes bytes) {
  memory_.insert(start_, text_of(bytes));
  end_ += bytes.size();
}

ByteClaim Lookahead::claim(Bytes buffer, std::size_t least) {
  const std::size_t had = at_hand().copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
  drop(had);
  if (ended_ || had == buffer.size() || (had >= least && !is_readable_())) return {had};
  const std::size_t missing = std::max<std::size_t>(left_after(least, had), 1);
  ByteClaim claim = inner_->claim(buffer.subspan(had), missing);
  ended_ = claim.size < missing;
  claim.size += had;
  return claim;
}

bool Lookahead::has_arrived(std::size_t bytes) {
  while (!ended_ && at_hand().size() < bytes) {
    if (!is_readable_()) return false;
    read_some(bytes);
  }
  return true;
}

}  // namespace vastsort
