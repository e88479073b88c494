#include "io/pipe_writer.hpp"

#include <cassert>
#include <memory>
#include <utility>

#include "io/file_mapping.hpp"

namespace vastsort {
namespace {

constexpr std::size_t pipe_buffer_bytes = FileMapping::page_bytes;

/// Fewer bytes are written: each gift takes one of the pipe's few slots, however small it is.
constexpr std::size_t smallest_gift = 32 << 10;

BufferPool::Lease fresh_huge_page() {
  // Older kernels do not align a mapping. The rest is never touched, and costs nothing.
  const auto memory = std::make_shared<Buffer>(2 * pipe_buffer_bytes);
  void* page = memory->data();
  std::size_t room = memory->size();
  return {memory, static_cast<std::byte*>(std::align(pipe_buffer_bytes, pipe_buffer_bytes, page, room))};
}

}  // namespace

PipeWriter::PipeWriter(const File& pipe, std::uint64_t memory)
    : pipe_(pipe),
      staging_({pipe_buffer_bytes, memory / pipe_buffer_bytes},
               {.take_buffer = fresh_huge_page,
                .sender =
                    [this](const StagingSink::Staged& staged) {
                      return Deferred([this, staged] { send(staged); });
                    },
                .threads = 1}) {
  assert(memory >= least_memory);
}

void PipeWriter::send(const StagingSink::Staged& staged) {
  if (std::exchange(has_gap_, true)) return;  // An earlier send has failed, and says so.
  const ConstBytes bytes(staged.buffer.get() + staged.start, staged.end - staged.start);
  if (bytes.size() < smallest_gift) {
    pipe_.write(bytes);
  } else {
    pipe_.give_to_pipe(bytes);
  }
  has_gap_ = false;
}

Deferred PipeWriter::append(ConstBytes bytes) {
  if (bytes.size() < smallest_gift && staging_.is_idle()) {
    pipe_.write(bytes);
    return {};
  }
  staged_ += bytes.size();
  return staging_.append(bytes);
}

}  // namespace vastsort
