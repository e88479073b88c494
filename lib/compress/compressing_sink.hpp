// Writing gzip, zstd and xz.
#pragma once

#include <memory>

#include "compress/codec.hpp"
#include "io/sink.hpp"

namespace vastsort {

/// The compressed bytes depend only on the plain bytes, the codec and the level.
///
/// The threads that run the appends' work compress. They take the blocks in order, whoever appended them, so
/// that the memory is bounded for appends of any size. The work of one append may therefore read the bytes of
/// an earlier one: after a failure, keep all bytes valid until no work runs any more.
class CompressingSink : public Sink {
 public:
  /// The memory for each compressor that runs, the first or a further one, with its buffers.
  static std::size_t memory_per_compressor(Compression compression);

  /// To keep n threads busy, the appends that are under way must span n times this.
  static std::size_t block_bytes(Compression compression);

  /// It runs as many compressors at once as fit in `memory`, and one in any case. The codec is not `none`.
  CompressingSink(Sink& output, Compression compression, std::uint64_t memory);
  ~CompressingSink() override;

  Deferred append(ConstBytes bytes) override;

  /// Ends the stream. Call it once the work of all appends has run.
  void finish();

  /// Begins a new stream, also after a failure. No work may be running, and none from before may run later.
  /// The caller rewinds the output.
  void restart();

 private:
  class Blocks;

  Sink& output_;
  Compression compression_;
  std::size_t compressors_;
  std::unique_ptr<Blocks> blocks_;
};

}  // namespace vastsort
