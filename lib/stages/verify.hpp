// --verify: checks the order, and that the same records come out of a sort as went in.
#pragma once

#include <atomic>

#include "stages/stage.hpp"

namespace vastsort {

/// Balances if the records that have left are those that have entered. Thread-safe.
class RecordTally {
 public:
  /// Wrapping sums, so that those of several tallies can be added.
  struct Balance {
    std::uint64_t records = 0;
    std::uint64_t hash = 0;
  };

  void enter(const Records& records) { add({records.count(), hash_of(records)}); }
  void leave(const Records& records) { add({-records.count(), -hash_of(records)}); }
  void add(Balance change);

  Balance balance() const { return {records_, hash_}; }
  void reset_to(Balance balance);
  void require_balance() const;

 private:
  std::atomic<std::uint64_t> records_ = 0;
  std::atomic<std::uint64_t> hash_ = 0;
};

/// Enters the source's records in the tally, if the forms are verified.
std::unique_ptr<Source> entered_in(RecordTally& tally, std::unique_ptr<Source> source,
                                   const RecordForms& forms);

std::unique_ptr<Stage> make_order_check(Flow& flow, const RecordOrder& order);
std::unique_ptr<Stage> make_leaving_stage(Flow& flow, RecordTally& tally);
std::unique_ptr<Stage> make_entering_stage(Flow& flow, RecordTally& tally);

}  // namespace vastsort
