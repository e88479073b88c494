// Sources that change or watch the records of another source. That one's granule must be a record.
#pragma once

#include <atomic>
#include <memory>

#include "io/sink.hpp"
#include "plan/shape.hpp"

namespace vastsort {

/// For --verify: balances if the same records have gone out of the sort as went in. Thread-safe.
class Ledger {
 public:
  void enter(ConstBytes records, std::size_t record_size);
  void leave(ConstBytes records, std::size_t record_size);
  void require_balance() const;

  /// Wrapping sums, so that those of several ledgers can be added.
  std::atomic<std::uint64_t> hash_balance = 0;
  std::atomic<std::uint64_t> record_balance = 0;
};

/// Rewrites `count` records, of which the first is the source's record `first`. Called from many threads.
using Conversion =
    std::function<void(const std::byte* from, std::size_t count, std::uint64_t first, std::byte* to)>;
std::unique_ptr<Source> converted(std::unique_ptr<Source> records, std::size_t new_size, Conversion convert);

/// Turns input records into chunk records. With an index, the first gets `first_position`.
std::unique_ptr<Source> as_chunk_records(std::unique_ptr<Source> input, const Shape& shape,
                                         std::uint64_t first_position = 0);

/// Turns chunk records into groups of one.
std::unique_ptr<Source> as_groups(std::unique_ptr<Source> records, const Shape& shape);

/// Enters the records in the ledger, if the shape is verified.
std::unique_ptr<Source> entered_in(Ledger& ledger, std::unique_ptr<Source> records, const Shape& shape);

}  // namespace vastsort
