// Finds which of many ranges a word falls in.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "record/word_loops.hpp"

namespace vastsort {

/// A table over a grid narrows the search; a branchless binary search ends it.
class Classifier {
 public:
  /// `boundaries` never decrease. Bucket i takes the words with i boundaries at or below them.
  explicit Classifier(std::span<const Word> boundaries);

  /// About `buckets` even buckets for words like the sample's. A frequent word gets a bucket to itself.
  /// Each of the rising `required` words starts a bucket too.
  static Classifier fit(std::span<Word> sample, std::size_t buckets, std::span<const Word> required = {});

  std::size_t buckets() const { return buckets_; }
  Word lowest_word(std::size_t bucket) const { return bucket == 0 ? 0 : boundaries_[bucket - 1]; }
  bool holds_one_word(std::size_t bucket) const;
  std::size_t classify(Word word) const;
  void classify(const Word* words, std::size_t count, std::uint32_t* buckets) const;

 private:
  Classifier(std::span<const Word> boundaries, const Grid& grid);

  std::size_t buckets_;
  Grid grid_;
  unsigned search_steps_ = 0;
  std::vector<std::uint32_t> first_bucket_;  // Of each cell.
  std::vector<Word> boundaries_;             // Padded, so that a search never runs off the end.
};

}  // namespace vastsort
