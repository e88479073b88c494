#include "io/stream_output.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace vastsort {

StreamOutput::StreamOutput(File file, bool sync) : file_(std::move(file)), sync_(sync) {
  file_.enlarge_pipe();
}

void StreamOutput::bypass_cache(std::uint64_t /*memory*/) {
  if (S_ISREG(file_.status().st_mode)) spared_at_ = written_;
}

void StreamOutput::allow_buffers(std::uint64_t memory) {
  // Given a descriptor that is open only for reading, vmsplice would read.
  const bool is_writable = (::fcntl(file_.descriptor(), F_GETFL) & O_ACCMODE) != O_RDONLY;
  if (is_writable && S_ISFIFO(file_.status().st_mode)) pipe_memory_ = memory;
}

Deferred StreamOutput::append(ConstBytes bytes) {
  const ConstBytes fresh = bytes.subspan(std::min<std::uint64_t>(written_ - position_, bytes.size()));
  if (!pipe_writer_ && pipe_memory_ >= PipeWriter::least_memory && written_ + fresh.size() > small_output) {
    pipe_writer_.emplace(file_, pipe_memory_);
  }
  Deferred copy;
  if (pipe_writer_) {
    copy = pipe_writer_->append(fresh);
  } else {
    file_.write(fresh);
  }
  position_ += bytes.size();
  written_ += fresh.size();
  spare_cache();
  return copy;
}

/// Starts the file's dirty pages on their way, and drops those that have reached the disk.
void StreamOutput::spare_cache() {
  constexpr std::uint64_t interval = 64 << 20;
  if (!spared_at_ || written_ < *spared_at_ + interval) return;
  spared_at_ = written_;
  ::posix_fadvise(file_.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

void StreamOutput::overwrite_start(ConstBytes /*bytes*/) {
  throw FileError("cannot rewind " + file_.name(), ESPIPE);
}

void StreamOutput::stop_pipe_writer() {
  if (pipe_writer_) written_ -= pipe_writer_->drain();
  pipe_writer_.reset();
}

void StreamOutput::restart() {
  stop_pipe_writer();
  position_ = 0;
}

void StreamOutput::commit() {
  prepare();
  if (sync_) file_.flush();
  file_.close();
}

}  // namespace vastsort
