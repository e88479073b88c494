#include "io/redirected_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace vastsort {

bool can_write_in_place(const File& file) {
  const int flags = ::fcntl(file.descriptor(), F_GETFL);
  // A new opening would not share flags that ask for more than a plain write.
  constexpr int special = O_APPEND | O_SYNC | O_DSYNC | O_DIRECT;
  return flags >= 0 && (flags & special) == 0 && (flags & O_ACCMODE) != O_RDONLY &&
         S_ISREG(file.status().st_mode);
}

RedirectedOutput::Rest::Rest(const File& inherited, File own, std::uint64_t start)
    : start(start), tail(inherited, start), file(std::move(own)), writer(file) {
  writer.skip_to(start);
  writer.overhang();
}

void RedirectedOutput::expect(std::uint64_t bytes) {
  expected_ = bytes;
  configure_writer();
}

void RedirectedOutput::allow_mapping(std::uint64_t memory) {
  mapped_memory_ = memory;
  configure_writer();
}

void RedirectedOutput::bypass_cache(std::uint64_t memory) {
  StreamOutput::bypass_cache(memory);
  direct_memory_ = memory;
  configure_writer();
}

void RedirectedOutput::configure_writer() {
  if (!rest_) return;
  if (mapped_memory_) rest_->writer.allow_mapping(*mapped_memory_);
  if (direct_memory_) rest_->writer.bypass_cache(*direct_memory_);
  if (expected_ <= written()) return;
  rest_->writer.expect(rest_->start + expected_ - written());
  rest_->tail.reserve(rest_->writer.needed());
}

void RedirectedOutput::stop_streaming_if_large(std::uint64_t least_size) {
  if (rest_ || must_stream_ || !(mapped_memory_ || direct_memory_) ||
      std::max(least_size, expected_) <= small_output)
    return;
  File own = file().reopen(O_RDWR);
  // Old bytes after the offset could not be told from unwritten space, and must not be cut off.
  const off_t size = file().status().st_size;
  must_stream_ = own.descriptor() < 0 || ::lseek(file().descriptor(), 0, SEEK_CUR) != size;
  if (must_stream_) return;
  rest_.emplace(file(), std::move(own), size);
  configure_writer();
}

void RedirectedOutput::warm_up(unsigned threads, Warmth warmth) {
  if (threads > 0) stop_streaming_if_large(0);
  if (rest_) rest_->writer.warm_up(threads, warmth);
}

void RedirectedOutput::stop_warming() {
  if (rest_) rest_->writer.stop_warming();
}

Deferred RedirectedOutput::append(ConstBytes bytes) {
  stop_streaming_if_large(position() + bytes.size());
  if (!rest_) return StreamOutput::append(bytes);
  const std::size_t repeated = std::min<std::uint64_t>(written() - position(), bytes.size());
  StreamOutput::append(bytes.first(repeated));
  rest_->tail.reserve(rest_->writer.position() + bytes.size() - repeated);
  Deferred write = rest_->writer.append(bytes.subspan(repeated));
  rest_->tail.reserve(rest_->writer.extent());
  return write;
}

void RedirectedOutput::restart() {
  StreamOutput::restart();
  if (rest_) rest_->writer.restart();
}

void RedirectedOutput::prepare() {
  if (rest_) rest_->writer.finish();
}

void RedirectedOutput::commit() {
  prepare();
  if (rest_) {
    rest_->writer.stop_warming();
    rest_->file.close();
    rest_->tail.keep(rest_->writer.position());
    rest_.reset();
  }
  StreamOutput::commit();
}

}  // namespace vastsort
