#include "io/direct_reader.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cassert>
#include <utility>
#include <vector>

namespace vastsort {

std::unique_ptr<DirectReader> DirectReader::open(const File& file, std::uint64_t offset, std::uint64_t length,
                                                 std::uint64_t memory) {
  File own = file.reopen(O_RDONLY | O_DIRECT);
  if (own.descriptor() < 0) return nullptr;
  return std::unique_ptr<DirectReader>(
      new DirectReader(std::move(own), offset, length, TransferBuffers(memory)));
}

DirectReader::DirectReader(File file, std::uint64_t offset, std::uint64_t length, TransferBuffers buffers)
    : file_(std::move(file)),
      end_(offset + length),
      buffers_(buffers.count - 1, buffers.bytes),
      spare_(1, buffers.bytes),
      position_(offset),
      next_stretch_(block_floor(offset)) {}

void DirectReader::add_stretch() {
  ahead_.push_back(std::make_shared<Stretch>(Stretch{next_stretch_}));
  unrequested_.push_back(ahead_.back());
  next_stretch_ += buffers_.buffer_bytes();
}

void DirectReader::read_ahead() {
  while (!unrequested_.empty() || next_stretch_ < end_) {
    const BufferPool::Lease memory = buffers_.try_take();
    if (!memory) return;
    if (unrequested_.empty()) add_stretch();
    const std::shared_ptr<Stretch> stretch = unrequested_.front().lock();
    unrequested_.pop_front();
    if (!stretch) continue;
    stretch->arrival = threads_.start([this, memory, offset = stretch->offset] {
      const std::size_t size = std::min<std::uint64_t>(buffers_.buffer_bytes(), end_ - offset);
      file_.read_at({memory.get(), block_ceiling(size)}, offset, size);
    });
    stretch->memory = memory;
  }
}

std::size_t DirectReader::left_in_stretch() const {
  return std::min(ahead_.front()->offset + buffers_.buffer_bytes(), end_) - position_;
}

std::shared_ptr<DirectReader::Stretch> DirectReader::advance(std::size_t size) {
  std::shared_ptr<Stretch> stretch = ahead_.front();
  if (size == left_in_stretch()) ahead_.pop_front();
  position_ += size;
  return stretch;
}

ByteClaim DirectReader::claim(Bytes buffer, std::size_t /*least*/) {
  const std::lock_guard lock(mutex_);
  const std::size_t size = std::min<std::uint64_t>(buffer.size(), end_ - position_);
  const auto pieces = std::make_shared<std::vector<Piece>>();
  for (Bytes rest = buffer.first(size); !rest.empty();) {
    if (ahead_.empty()) add_stretch();
    const Bytes place = rest.first(std::min(rest.size(), left_in_stretch()));
    const std::uint64_t offset = position_;
    pieces->push_back({advance(place.size()), offset, place});
    rest = rest.subspan(place.size());
  }
  read_ahead();
  return {size, [this, pieces] {
            for (Piece& piece : *pieces) fill(std::move(piece));
          }};
}

void DirectReader::fill(Piece piece) {
  std::unique_lock lock(mutex_);
  Stretch stretch = *piece.stretch;
  lock.unlock();
  if (stretch.memory) {
    stretch.arrival.get();
  } else {
    stretch = {block_floor(piece.offset), spare_.take()};
    const std::size_t size = piece.offset + piece.place.size() - stretch.offset;
    file_.read_at({stretch.memory.get(), block_ceiling(size)}, stretch.offset, size);
  }
  copy_bytes({stretch.memory.get() + (piece.offset - stretch.offset), piece.place.size()},
             piece.place.data());
  stretch = {};
  piece.stretch.reset();
  lock.lock();
  read_ahead();
}

std::size_t DirectReader::lendable() {
  const std::lock_guard lock(mutex_);
  read_ahead();
  return !ahead_.empty() && ahead_.front()->memory ? left_in_stretch() : 0;
}

ByteLoan DirectReader::lend(std::size_t size) {
  if (size == 0) return {};
  const std::lock_guard lock(mutex_);
  assert(!ahead_.empty() && ahead_.front()->memory && size <= left_in_stretch());
  const std::uint64_t offset = position_;
  const Stretch stretch = *advance(size);
  return {{stretch.memory.get() + (offset - stretch.offset), size}, stretch.memory, [stretch] {
            stretch.arrival.get();
          }};
}

}  // namespace vastsort
