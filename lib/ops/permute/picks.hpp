// An index, turned round so that the input can be read straight through.
#pragma once

#include "ops/permute/batch_reader.hpp"
#include "ops/permute/positions.hpp"
#include "ops/permute/stored_records.hpp"
#include "sort/sort_job.hpp"

namespace vastsort {

/// One entry of an index.
struct Pick {
  std::uint64_t position;  // In the input.
  std::uint64_t place;     // In the output.
};

/// The entries of an index, in the order of their positions.
class Picks {
 public:
  /// Reads and sorts all of them.
  Picks(Job& job, const Positions& positions);

  bool empty() const { return waiting_.empty(); }

  Pick front() const {
    Pick pick{};
    std::memcpy(&pick, waiting_.front().data(), sizeof pick);
    return pick;
  }

  /// Whether the first has the position of the one before it.
  bool front_is_repeated() const { return front().position == previous_position_; }

  void pop() {
    previous_position_ = front().position;
    waiting_ = waiting_.count() > 1 ? waiting_.after(1) : reader_.next().value_or(Records());
  }

 private:
  StoredRecords stored_;
  BatchReader reader_;
  Records waiting_;
  std::optional<std::uint64_t> previous_position_;
};

/// Records of `size` bytes that follow a u64, which is their key.
Layout numbered_layout(std::size_t size);

/// For a sort of records with a stride that `make` produces, once.
SortRequest request_to_sort_made(const RecordForms& forms, std::uint64_t count, const MadeSource::Make& make);

}  // namespace vastsort
