// The forms that a record takes on its way through a sort.
#pragma once

#include <memory>
#include <optional>

#include "format/file_format.hpp"
#include "record/key_order.hpp"
#include "record/shuffle.hpp"

namespace vastsort {

struct ByteRange {
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// --min-count and --max-count.
struct CountBounds {
  std::uint64_t least;
  std::uint64_t most;

  /// One comparison, since a count below the least wraps round.
  bool allow(std::uint64_t count) const { return count - least <= most - least; }
};

/// 1. A record, as a chunk holds it: that of the input, or under --index its keys and its position.
///    Under --shuffle, a key that the position gives comes first, and is the only one.
/// 2. A group, as a run holds it: the first record with some key, and then the totals of all with that key.
///    The totals are their count, if that is wanted, and a high word for each integer sum.
///    Most sorts have none.
/// 3. An output record: the `kept` part of a group, and then its count.
struct RecordForms {
  RecordForms(const Layout& layout, const Options& options);
  RecordForms(const InputFormat& format, const Options& options);

  /// Whether a group takes something from each of its records.
  bool accumulates() const { return totals_size > 0; }
  bool drops_records() const { return grouped || limit; }

  /// Whether the way to the output drops some keys. Runs keep them all.
  bool filters() const { return count_bounds || has_key_sets; }

  /// Whether runs must keep each record of a key, for the way to the output to count them or to add them up.
  bool groups_late() const { return grouped && (!real_sums.empty() || (count_bounds && !counted)); }

  /// Whether records beyond the limit can be dropped before the way to the output.
  bool limits_early() const { return limit && !filters() && !groups_late(); }

  /// Zero for rows of text.
  std::size_t output_size() const;

  /// How many of so many records get through, if that can be told without sorting them.
  std::optional<std::uint64_t> records_kept(std::optional<std::uint64_t> records) const;

  std::size_t input_size = 0;               // Zero for text.
  std::optional<ByteRange> indexed_keys{};  // Under --index: the part of a binary record that is sorted.
  std::shared_ptr<const KeyedRows> rows{};  // How text becomes records.
  bool keys_follow_from_rows = false;       // Then a run need not store them.
  std::shared_ptr<const RecordOrder> record_order{};
  std::shared_ptr<const RecordOrder> group_order{};
  ByteRange kept{};
  bool indexed;
  bool grouped;
  bool counted;  // Groups hold counts, which the output may not show.
  bool shows_count;
  std::vector<Field> sums{};  // Of integers.
  std::vector<Field> real_sums{};
  std::vector<Key> input_keys{};  // For messages.
  std::size_t totals_size = 0;
  std::optional<std::uint64_t> limit;
  bool verified;
  std::optional<CountBounds> count_bounds{};
  bool has_key_sets;
  std::optional<ShuffleKeys> shuffle{};

 private:
  RecordForms(const Options& options, const std::vector<Field>& summed);
  void describe_binary(const Layout& layout);
};

}  // namespace vastsort
