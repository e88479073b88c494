#include "io/block_sink.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace vastsort {

Deferred BlockSink::append(ConstBytes bytes) {
  struct Copy {
    std::shared_ptr<Filling> filling;
    std::size_t offset;
    ConstBytes bytes;
  };
  std::vector<Copy> copies;
  while (!bytes.empty()) {
    if (!open_) {
      open_ = std::make_shared<Filling>();
      open_->block = {started_++, take_memory(block_bytes_)};
    }
    std::size_t& size = open_->block.size;
    const std::size_t taken = std::min(bytes.size(), block_bytes_ - size);
    copies.push_back({open_, size, bytes.first(taken)});
    bytes = bytes.subspan(taken);
    if ((size += taken) == block_bytes_) open_.reset();
  }
  return [this, copies = std::move(copies)] {
    for (const auto& [filling, offset, part] : copies) {
      copy_bytes(part, filling->block.memory.data() + offset);
      if ((filling->copied += part.size()) == block_bytes_) complete(std::move(filling->block));
    }
  };
}

void BlockSink::flush_blocks() {
  if (open_) complete(std::move(std::exchange(open_, nullptr)->block));
}

void BlockSink::complete(Block block) {
  prepare(block);
  std::vector<Deferred> sequels;
  {
    const std::lock_guard lock(delivery_);
    early_.emplace(block.number, std::move(block));
    for (; early_.contains(delivered_); ++delivered_) {
      sequels.push_back(deliver(std::move(early_.extract(delivered_).mapped())));
    }
  }
  for (const Deferred& sequel : sequels) sequel();
}

}  // namespace vastsort
