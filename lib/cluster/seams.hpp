// Checks that the order holds from one rank's range to the next.
#pragma once

#include <memory>

#include "cluster/cluster.hpp"
#include "merge/sorted_sequence.hpp"
#include "plan/record_forms.hpp"

namespace vastsort::mpi {

/// It costs two comparisons a read, so it is always on: the cuts come from messages that have no checksum.
class Seams {
 public:
  explicit Seams(const RecordForms& forms) : forms_(forms) {}

  /// Notes the lowest and highest of these groups as they are read.
  std::unique_ptr<SortedSequence> watch(std::unique_ptr<SortedSequence> groups);

  /// One round.
  void check(Cluster& cluster) const;

 private:
  class Watched;
  void note(const Records& groups);
  int compare(const Message& kept, ConstBytes group) const;

  const RecordForms& forms_;
  std::mutex mutex_;
  Message lowest_;
  Message highest_;
};

[[noreturn]] void fail_for_overlap();

}  // namespace vastsort::mpi
