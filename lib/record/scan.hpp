// Reads a source on many threads.
#pragma once

#include "record/source.hpp"

namespace vastsort {

/// The records of one claim.
struct Batch {
  std::size_t slot = 0;
  Bytes room{};                     // What ScanSteps::room gave for it.
  std::uint64_t weight_before = 0;  // Of the earlier claims of this scan.
  std::size_t claimed_weight = 0;
  std::size_t input_bytes = 0;
  Records records{};

  /// For records with a stride: brings them to the start of the room, unless they are there.
  Bytes in_room() const {
    if (records.data() != room.data()) copy_bytes(records.bytes(), room.data());
    return room.first(records.bytes().size());
  }
};

struct ScanSteps {
  /// Called in order: where a slot's next records may go. No room ends the scan early.
  std::function<Bytes(std::size_t slot, std::uint64_t weight_before)> room;

  // These see every batch, an empty one too.
  std::function<void(const Batch&)> in_parallel{};
  std::function<void(const Batch&)> in_order{};
};

/// Returns the number of records read.
std::uint64_t scan(Source& source, std::size_t slots, const ScanSteps& steps);

}  // namespace vastsort
