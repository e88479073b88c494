// The bytes of one input, in order: from a file, a pipe or a decompressor.
#pragma once

#include "io/sink.hpp"

namespace vastsort {

struct ByteClaim {
  std::size_t size = 0;
  Deferred fill{};  // The buffer holds the bytes once this has run. Run it at most once, on any thread.
};

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Takes the next bytes for the start of `buffer`. Waits for `least` of them, which is at least one, and
  /// takes as many more as fit and need no waiting for another process. Fewer than `least` means the end.
  /// It never waits for an earlier claim's fill, which may come late or never. The stream must outlive both.
  virtual ByteClaim claim(Bytes buffer, std::size_t least) = 0;
};

}  // namespace vastsort
