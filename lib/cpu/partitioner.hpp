// Spreads records over ordered buckets of about equal size.
#pragma once

#include <memory>

#include "record/scratch.hpp"

namespace vastsort {

/// Equal keys share a bucket, and a bucket's keys are below the next one's, whatever the sample was.
/// The sample only decides how even they are. Thread-safe.
class Partitioner {
 public:
  virtual ~Partitioner() = default;

  /// More than were asked for where frequent keys get their own.
  std::size_t buckets() const { return holds_one_key_.size(); }
  bool holds_one_key(std::size_t bucket) const { return holds_one_key_[bucket]; }

  /// Appends the records to `to` in bucket order, stably. Returns where each bucket starts among them, and
  /// then their count. It uses only the scratch's numbers.
  std::vector<std::uint32_t> partition(const Records& records, RecordBuffer& to, Scratch& scratch) const;

  /// The same, for a record that stays where it is.
  std::vector<std::uint32_t> starts_around(const Records& one_record) const;

 protected:
  /// Writes the bucket of each of up to word_batch records.
  virtual void classify(const Records& records, std::uint32_t* buckets) const = 0;

  std::uint32_t add_bucket(bool one_key) {
    holds_one_key_.push_back(one_key);
    return static_cast<std::uint32_t>(buckets() - 1);
  }

  /// Whether so many of the sample have the same start of a key that they need several buckets.
  static bool needs_dividing(std::size_t members, std::size_t per_bucket) {
    return 2 * members > 3 * per_bucket;
  }

  /// This bound keeps classifying quick, and the buckets few, when each level splits off only a little.
  static constexpr unsigned most_levels = 8;

 private:
  std::vector<bool> holds_one_key_;
};

/// The sample holds one record at least, and need not outlive the call. The order must.
std::unique_ptr<Partitioner> make_partitioner(const RecordOrder& order, std::span<const ConstBytes> sample,
                                              std::size_t buckets);

}  // namespace vastsort
