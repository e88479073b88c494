// Checks that the order holds from one rank's range to the next.
#pragma once

#include <memory>

#include "cluster/cluster.hpp"
#include "io/sink.hpp"
#include "plan/shape.hpp"

namespace vastsort::mpi {

/// It costs two comparisons a read, so it is always on: the cuts come from records read without a checksum.
class Seams {
 public:
  explicit Seams(const Shape& shape) : shape_(shape) {}

  /// Notes the lowest and highest of these sorted groups as they are read.
  std::unique_ptr<Source> watch(std::unique_ptr<Source> groups);

  /// One round.
  void check(Cluster& cluster) const;

 private:
  class Watched;
  void note(ConstBytes groups);
  int compare(const Message& kept, const void* group) const;

  const Shape& shape_;
  std::mutex mutex_;
  Message lowest_;
  Message highest_;
};

[[noreturn]] void fail_for_overlap();

}  // namespace vastsort::mpi
