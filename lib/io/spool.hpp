// Bytes from a pipe, kept in temporary space so that they can be read in another order.
#pragma once

#include <deque>
#include <mutex>

#include "io/temp_space.hpp"

namespace vastsort {

class Spool {
 public:
  explicit Spool(TempSpace& space) : space_(space) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  /// Thread-safe. The bytes of one call stay together.
  void append(ConstBytes bytes);

  // Once all has been appended, these are thread-safe too.
  std::uint64_t size() const { return size_; }
  void read_at(Bytes buffer, std::uint64_t offset) const;

 private:
  struct Piece {
    std::uint64_t start;
    Extent extent;
  };

  TempSpace& space_;
  std::mutex mutex_;
  std::deque<Piece> pieces_;
  std::uint64_t size_ = 0;
};

}  // namespace vastsort
