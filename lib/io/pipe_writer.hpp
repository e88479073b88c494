// Fills a pipe with whole pages, which Linux need not copy.
#pragma once

#include "io/staging_sink.hpp"

namespace vastsort {

/// The pipe's reader may hold a page for any length of time, so every buffer is fresh memory that is unmapped
/// after use. Bytes go out as soon as they and all before them have been copied.
class PipeWriter : public Sink {
 public:
  /// With less, buffers could not be huge pages, and faults would cost more than write() does.
  static constexpr std::uint64_t least_memory = 6 << 20;

  PipeWriter(const File& pipe, std::uint64_t memory);

  Deferred append(ConstBytes bytes) override;

  /// As StagingSink::drain(), but returns how many of the last bytes the pipe will not get.
  std::uint64_t drain() { return staged_ - staging_.drain(); }

 private:
  void send(const StagingSink::Staged& staged);

  const File& pipe_;
  std::uint64_t staged_ = 0;
  bool has_gap_ = false;
  StagingSink staging_;
};

}  // namespace vastsort
