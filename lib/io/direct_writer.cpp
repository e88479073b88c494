#include "io/direct_writer.hpp"

#include <algorithm>
#include <utility>

#include "io/unfinished.hpp"

namespace vastsort {

DirectWriter::DirectWriter(File own, const File& cached, std::uint64_t offset, std::uint64_t memory)
    : file_(std::move(own)),
      cached_(cached),
      head_position_(offset),
      first_block_(block_ceiling(offset)),
      sizes_(memory),
      buffers_(sizes_.count, sizes_.bytes),
      staging_(sizes_, {.take_buffer = [this] { return buffers_.take(); },
                        .sender = std::bind_front(&DirectWriter::write_if_full, this),
                        .threads = requests_in_flight}) {}

std::optional<Deferred> DirectWriter::write_if_full(const StagingSink::Staged& staged) const {
  if (staged.end < sizes_.bytes) return std::nullopt;
  return [this, staged] {
    const FileChange change;
    file_.write_at({staged.buffer.get(), staged.end}, first_block_ + staged.position);
  };
}

Deferred DirectWriter::append(ConstBytes bytes) {
  const ConstBytes head = bytes.first(std::min<std::uint64_t>(bytes.size(), first_block_ - head_position_));
  if (!head.empty()) {
    const FileChange change;
    cached_.write_at(head, std::exchange(head_position_, head_position_ + head.size()));
  }
  return staging_.append(bytes.subspan(head.size()));
}

void DirectWriter::finish() {
  const ConstBytes rest = staging_.unfilled_buffer();
  const std::uint64_t offset = first_block_ + staging_.drain() - rest.size();
  const std::size_t whole = block_floor(rest.size());
  const FileChange change;
  file_.write_at(rest.first(whole), offset);
  cached_.write_at(rest.subspan(whole), offset + whole);
}

}  // namespace vastsort
