// Finds the buckets of records of varying size, in levels that each look at a few more bytes of the key.
#pragma once

#include <optional>

#include "cpu/classifier.hpp"
#include "cpu/partitioner.hpp"
#include "record/string_order.hpp"

namespace vastsort {

/// Keys that start alike and are too many for one bucket form a branch of the next level. All branches of a
/// level share one classifier, so that records pass each level in a batch, without a branch for each.
class StringPartitioner final : public Partitioner {
 public:
  /// A bucket is aimed at `per_bucket` records of the sample.
  StringPartitioner(const StringOrder& order, std::span<const ConstBytes> sample, std::size_t per_bucket);

 private:
  struct Branch {
    std::size_t start;              // Its keys agree before this byte.
    std::size_t shared_size;        // Its sample agrees for this many more.
    std::vector<std::byte> shared;  // Those bytes, and slack.
    std::size_t first_class = 0;
  };

  struct Level {
    unsigned key_bytes;  // How many go into a code.
    std::vector<Branch> branches{};
    std::optional<Classifier> classifier{};
    std::vector<std::uint32_t> targets{};  // For each class: a bucket, or is_branch plus a branch.
  };

  class BranchView;

  using Keys = std::vector<ConstBytes>;
  static constexpr std::uint32_t is_branch = 1U << 31;

  static Branch branch_for(const Keys& keys, std::size_t start);

  /// Fits the last level to the samples of its branches. Returns those of the next level, which it adds.
  std::vector<Keys> divide_last_level(const std::vector<Keys>& samples, std::size_t per_bucket);
  void number_buckets(std::size_t depth, std::size_t branch);
  void classify(const Records& batch, std::uint32_t* buckets) const override;

  StringLayout layout_;
  std::vector<Level> levels_;
};

}  // namespace vastsort
