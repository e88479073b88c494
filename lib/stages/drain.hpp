// Takes sorted slices to a sink: verifies, groups, limits and formats them on the way.
#pragma once

#include <atomic>

#include "chunk/chunk_sorter.hpp"
#include "format/file_format.hpp"
#include "sort/sources.hpp"

namespace vastsort {

struct Destination {
  Sink& sink;
  /// Unset for a sink that takes groups, as a run does.
  const OutputFormat* output = nullptr;
  /// Whether these records will be read and drained again, within the same ledger.
  bool comes_back = false;
};

class Drain {
 public:
  /// `order` is the shape's chunk or group order, as the slices' records are.
  Drain(Workspace& workspace, const KeyOrder& order, Ledger& ledger, Destination destination,
        bool reports_progress);

  /// Each call continues the order where the last one ended.
  void pour(const SliceStream& next, std::size_t most_lanes = SIZE_MAX);

  /// False once the limit is reached, unless the rest must still be verified.
  bool wants_more() const { return counts_leavers_ || !limit_reached_; }

  /// Returns the number of records written.
  std::uint64_t close();

 private:
  struct Lane {
    Slice slice;
    ConstBytes records;
    std::string text;
    Deferred write;
  };

  void make(std::size_t lane);
  void join_to_previous(std::size_t lane);
  void apply_limit(Lane& lane);
  void format(std::size_t lane);

  Workspace& workspace_;
  const Shape& shape_;
  const KeyOrder& order_;
  Ledger& ledger_;
  const Destination destination_;
  const bool reports_progress_;
  const bool counts_leavers_;
  std::vector<Lane> lanes_;
  std::vector<std::byte> previous_;  // The last group so far. If it accumulates, it is not written yet.
  std::uint64_t written_ = 0;
  std::atomic<bool> limit_reached_ = false;
};

}  // namespace vastsort
