// The base of sources that rewrite the records of another.
#pragma once

#include "record/source.hpp"
#include "runtime/pool.hpp"

namespace vastsort {

/// Has the inner source fill memory of its own, from which each claim's records are rewritten.
class StagedSource : public SourceFilter {
 public:
  using SourceFilter::SourceFilter;

 protected:
  struct Staging {
    ByteBuilder home;
    RecordBuffer buffer;
  };

  std::shared_ptr<Staging> borrow_staging(std::size_t capacity) {
    std::shared_ptr<Staging> staging = stagings_.borrow();
    staging->buffer.move_to({reinterpret_cast<std::byte*>(staging->home.exact_room(capacity)), capacity});
    return staging;
  }

 private:
  Pool<Staging> stagings_;
};

}  // namespace vastsort
