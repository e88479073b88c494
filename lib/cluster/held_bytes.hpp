// Output that waits until its place in the file is known.
#pragma once

#include "io/sink.hpp"
#include "spill/run.hpp"

namespace vastsort::mpi {

/// The bytes are kept as a run is: in memory while the budget has room, and then on the disk, with checksums.
class HeldBytes final : public Sink {
 public:
  /// It leaves `kept_free` bytes of the budget to others.
  HeldBytes(Job& job, std::uint64_t expected_size, std::uint64_t kept_free);

  Deferred append(ConstBytes bytes) override { return run_.append({bytes, 1}); }
  std::uint64_t size() const { return run_.records(); }

  /// Appends them all to `sink`, and reports each as progress. Call it once.
  void move_to(Sink& sink);

 private:
  SortContext context_;
  FrameStore store_;
  Run run_;
};

}  // namespace vastsort::mpi
