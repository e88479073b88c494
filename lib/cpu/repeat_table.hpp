// Counts repeats of the same bytes in a hash table, so that they need no sorting.
#pragma once

#include "record/record_buffer.hpp"

namespace vastsort {

/// For records with offsets, on one thread at a time. It keeps the first records that it meets until it is
/// full, and frequent ones are the likeliest to be among those.
class RepeatTable {
 public:
  /// With `counts`, each record that it keeps is followed by a u64 that tells how often it has occurred.
  RepeatTable(std::size_t memory_bytes, bool counts);

  /// Takes in the records that it has already or has room for. Appends the others to `rest`, in the same
  /// form.
  void absorb(const Records& records, RecordBuffer& rest);

  Records kept() const { return kept_.records(); }

 private:
  struct Entry {
    std::uint32_t offset;  // Of the record among those kept.
    std::uint16_t size;    // Zero for a free entry.
    std::uint16_t tag;     // Further bits of the hash, which spare most comparisons.
  };

  struct Head;
  struct Probe;

  void absorb_batch(const Records& records, RecordBuffer& rest);
  bool count_or_keep(const Records& records, std::size_t number, const Probe& probe);
  void append_once(const Records& records, std::size_t number, RecordBuffer& to) const;

  const std::size_t count_size_;
  const std::size_t entry_mask_;
  Buffer memory_;
  Entry* entries_;
  RecordBuffer kept_;
  std::size_t free_entries_;
};

}  // namespace vastsort
