#include "io/spool.hpp"

#include <algorithm>

namespace vastsort {

Spool::~Spool() {
  for (const Piece& piece : pieces_) space_.give_back(piece.extent);
}

void Spool::append(ConstBytes bytes) {
  if (bytes.empty()) return;
  const Extent extent = space_.write(bytes);
  const std::lock_guard lock(mutex_);
  pieces_.push_back({size_, extent});
  size_ += bytes.size();
}

void Spool::read_at(Bytes buffer, std::uint64_t offset) const {
  for (auto after = std::ranges::upper_bound(pieces_, offset, {}, &Piece::start); !buffer.empty();) {
    Extent part = (after - 1)->extent;
    const std::uint64_t skipped = offset - (after - 1)->start;
    part.offset += skipped;
    part.size = std::min<std::uint64_t>(part.size - skipped, buffer.size());
    space_.read(part, buffer.data());
    buffer = buffer.subspan(part.size);
    offset += part.size;
    if (!buffer.empty()) ++after;
  }
}

}  // namespace vastsort
