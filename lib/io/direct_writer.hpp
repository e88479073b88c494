// Writes a file from some offset on, round the page cache.
#pragma once

#include "io/staging_sink.hpp"

namespace vastsort {

class DirectWriter : public Sink {
 public:
  /// `own` and `cached` are two openings of one file. The second gets the bytes that do not fill a block.
  DirectWriter(File own, const File& cached, std::uint64_t offset, std::uint64_t memory);

  Deferred append(ConstBytes bytes) override;

  /// Call it last, once the work of all appends has run.
  void finish();

 private:
  std::optional<Deferred> write_if_full(const StagingSink::Staged& staged) const;

  UncachedFile file_;
  const File& cached_;
  std::uint64_t head_position_;  // It stops at first_block_.
  const std::uint64_t first_block_;
  const TransferBuffers sizes_;
  BufferPool buffers_;
  StagingSink staging_;
};

}  // namespace vastsort
