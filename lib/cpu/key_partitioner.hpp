// Finds the buckets of records of one size, by a tree with a word of the key at each node.
#pragma once

#include "cpu/classifier.hpp"
#include "cpu/partitioner.hpp"

namespace vastsort {

class KeyPartitioner final : public Partitioner {
 public:
  /// A bucket is aimed at `per_bucket` records of the sample.
  KeyPartitioner(const KeyOrder& order, std::span<const ConstBytes> sample, std::size_t per_bucket);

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

  std::uint32_t add_node(std::span<const ConstBytes> sample, std::size_t first_word, std::size_t per_bucket,
                         unsigned level);
  void classify(const Records& batch, std::uint32_t* buckets) const override;
  std::uint32_t descend(const std::byte* record, std::uint32_t target) const;
  int compare_shared(const Node& node, const std::byte* record) const;

  const KeyOrder& order_;
  std::vector<std::byte> model_;  // A record that has the first node's shared words.
  std::vector<Node> nodes_;
};

}  // namespace vastsort
