// Spreads records over ordered buckets of about equal size.
#pragma once

#include <span>
#include <vector>

#include "cpu/classifier.hpp"
#include "io/sink.hpp"

namespace vastsort {

/// Equal keys share a bucket, and a bucket's keys are below the next one's, whatever the sample was.
/// The sample only decides how even they are.
class Partitioner {
 public:
  Partitioner(const KeyOrder& order, std::span<const std::byte*> sample, std::size_t buckets);

  /// More than were asked for where frequent keys get their own.
  std::size_t buckets() const { return holds_one_key_.size(); }
  bool holds_one_key(std::size_t bucket) const { return holds_one_key_[bucket]; }

  /// Copies the records to `to` in bucket order, stably. Bucket b is records [starts[b], starts[b + 1]).
  /// `scratch` holds a number for each record.
  void partition(ConstBytes records, std::byte* to, std::uint32_t* starts, std::uint32_t* scratch) const;

 private:
  /// Divides by one word of the key. A bucket of a frequent word is divided further by a child.
  struct Node {
    std::size_t word;
    std::vector<Word> shared;  // The words just before `word`, on which the node's sample agrees.
    Classifier classifier;
    std::uint32_t first_bucket = 0;        // Also takes what is below the shared words.
    std::uint32_t last_bucket = 0;         // Takes only what is above them.
    std::vector<std::uint32_t> targets{};  // A bucket, or is_node plus a node, for each class.
  };
  static constexpr std::uint32_t is_node = 1U << 31;

  std::uint32_t add_node(std::span<const std::byte*> sample, std::size_t first_word, std::size_t per_bucket,
                         unsigned depth);
  void classify(const std::byte* records, std::size_t count, std::uint32_t* buckets) const;
  std::uint32_t descend(const std::byte* record, std::uint32_t target) const;
  int compare_shared(const Node& node, const std::byte* record) const;

  const KeyOrder& order_;
  std::vector<Node> nodes_;
  std::vector<bool> holds_one_key_;
};

}  // namespace vastsort
