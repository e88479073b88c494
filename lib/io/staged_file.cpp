#include "io/staged_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "runtime/hand_over.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// Allocating stalls the requests in flight, so it runs ahead, by a share that a tight disk will not miss.
constexpr std::uint64_t allocation_share = 64;
constexpr std::uint64_t most_allocated_ahead = 128 << 20;

}  // namespace

StagedFile::StagedFile(File file, std::uint64_t memory, bool has_alternative)
    : file_(std::move(file)),
      sizes_(memory),
      buffers_(sizes_.count, sizes_.bytes),
      has_alternative_(has_alternative) {}

/// Makes sure of `size` bytes from end_. False if the file system cannot.
bool StagedFile::allocate(std::uint64_t size) {
  if (!can_allocate_ || end_ + size <= allocated_) return can_allocate_;
  const std::uint64_t ahead = block_floor(std::min(end_ / allocation_share, most_allocated_ahead));
  for (const std::uint64_t end : {end_ + size + ahead, end_ + size}) {
    if (TEMP_FAILURE_RETRY(::fallocate(file().descriptor(), 0, allocated_, end - allocated_)) != 0) continue;
    allocated_ = end;
    return true;
  }
  if (errno != EOPNOTSUPP && errno != ENOSYS) file().fail_to("write");
  can_allocate_ = false;
  return false;
}

void StagedFile::require_no_loss() const {
  if (!loss_) return;
  try {
    std::rethrow_exception(loss_);
  } catch (const FileError& error) {
    fail("{}", error.what());
  }
}

BufferPool::Lease StagedFile::take_buffer(Lock& lock) {
  BufferPool::Lease memory;
  changed_.wait(lock, [&] { return loss_ || (memory = buffers_.try_take()); });
  require_no_loss();
  return memory;
}

StagedFile::Batch& StagedFile::add_batch(std::uint64_t offset, BufferPool::Lease memory) {
  return batches_.emplace(offset, Batch{offset, std::move(memory)}).first->second;
}

void StagedFile::copy_into(Batch& batch, ConstBytes bytes, Lock& lock) {
  std::byte* const place = batch.memory.get() + batch.size;
  batch.size += block_ceiling(bytes.size());
  ++batch.holders;
  lock.unlock();
  copy_bytes(bytes, place);
  lock.lock();
  let_go(batch, lock);
}

void StagedFile::let_go(Batch& batch, Lock& lock) {
  if (--batch.holders > 0) return;
  lock.unlock();
  try {
    writers_.start([this, &batch] { send(batch); });
  } catch (...) {
    note_loss();
  }
  lock.lock();
}

void StagedFile::close_open_batch(Lock& lock) {
  if (open_ != nullptr) let_go(*std::exchange(open_, nullptr), lock);
}

void StagedFile::note_loss() {
  const Lock lock(mutex_);
  if (!loss_) loss_ = std::current_exception();
  changed_.notify_all();
}

void StagedFile::send(const Batch& batch) {
  try {
    file_.write_at({batch.memory.get(), batch.size}, batch.offset);
  } catch (...) {
    note_loss();
  }
  const Lock lock(mutex_);
  batches_.erase(std::uint64_t{batch.offset});
  changed_.notify_all();
}

std::uint64_t StagedFile::write(ConstBytes bytes) {
  if (bytes.empty()) return 0;
  Lock lock(mutex_);
  require_no_loss();
  const bool may_be_late = allocate(block_ceiling(bytes.size())) || !has_alternative_;
  return may_be_late && bytes.size() <= sizes_.bytes ? write_shared(bytes, lock) : write_alone(bytes, lock);
}

/// Adds the bytes to the open batch.
std::uint64_t StagedFile::write_shared(ConstBytes bytes, Lock& lock) {
  const std::uint64_t size = block_ceiling(bytes.size());
  while (open_ == nullptr || open_->size + size > sizes_.bytes) {
    if (open_ != nullptr) {
      close_open_batch(lock);
    } else if (BufferPool::Lease memory = buffers_.try_take()) {
      allocate(size);  // Before there is a batch that could stay empty.
      open_ = &add_batch(end_, std::move(memory));
    } else {
      changed_.wait(lock);
      require_no_loss();
    }
  }
  allocate(size);  // Others may have written meanwhile.
  const std::uint64_t offset = std::exchange(end_, end_ + size);
  copy_into(*open_, bytes, lock);
  return offset;
}

/// Gives the bytes buffers of their own, one after another.
std::uint64_t StagedFile::write_alone(ConstBytes bytes, Lock& lock) {
  while (open_ != nullptr) close_open_batch(lock);
  const bool may_be_late = allocate(block_ceiling(bytes.size())) || !has_alternative_;
  const std::uint64_t offset = std::exchange(end_, end_ + block_ceiling(bytes.size()));
  for (std::size_t done = 0; done < bytes.size(); done += sizes_.bytes) {
    const ConstBytes part = bytes.subspan(done, std::min(sizes_.bytes, bytes.size() - done));
    if (may_be_late) {
      Batch& batch = add_batch(offset + done, take_buffer(lock));
      copy_into(batch, part, lock);
      let_go(batch, lock);
      continue;
    }
    const AtExit wake_others{[&] {
      if (!lock) lock.lock();
      changed_.notify_all();
    }};
    const BufferPool::Lease memory = take_buffer(lock);
    lock.unlock();
    copy_bytes(part, memory.get());
    file_.write_at({memory.get(), block_ceiling(part.size())}, offset + done);
  }
  return offset;
}

bool StagedFile::is_backed_up() {
  const Lock lock(mutex_);
  return batches_.size() >= sizes_.count;
}

void StagedFile::settle(std::uint64_t offset, std::uint64_t size) {
  Lock lock(mutex_);
  if (open_ != nullptr && open_->offset < offset + size) close_open_batch(lock);
  changed_.wait(lock, [&] {
    const auto after = batches_.lower_bound(offset + size);
    if (loss_ || after == batches_.begin()) return true;
    const Batch& last = std::prev(after)->second;
    return last.offset + last.size <= offset;
  });
  require_no_loss();
}

void StagedFile::read_at(Bytes blocks, std::uint64_t offset, std::size_t least) {
  settle(offset, least);
  file_.read_at(blocks, offset, least);
}

}  // namespace vastsort
