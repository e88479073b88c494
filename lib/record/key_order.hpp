// The order of a layout in normalised form: every key is a sequence of unsigned 64-bit words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "key_encoding.h"
#include "record/layout.hpp"
#include "record/record_order.hpp"

namespace vastsort {

using Word = std::uint64_t;

class KeyOrder final : public RecordOrder {
 public:
  KeyOrder(std::size_t record_size, std::span<const Key> keys);

  /// The same order, for records with more bytes at their end.
  KeyOrder widened(std::size_t record_size) const;

  std::size_t record_size() const { return record_size_; }
  std::span<const KeyAtom> atoms() const { return atoms_; }

  /// A word holds the codes of one or more whole atoms, right-aligned. With no keys there is one word, zero.
  std::size_t words() const { return word_starts_.size() - 1; }
  std::span<const KeyAtom> atoms_of(std::size_t word) const {
    return atoms().subspan(word_starts_[word], word_starts_[word + 1] - word_starts_[word]);
  }

  /// Whether the key is one word that covers the record, so that decoding the word gives the record back
  /// (negative zeros and unusual NaNs aside).
  bool is_bare() const { return bare_; }

  /// Whether records with equal keys are equal bytes: the key is bare, and holds no float.
  bool is_its_key() const;

  /// Whether a record is a native 32-bit or 64-bit unsigned integer that sorts as itself.
  bool is_its_word() const;

  Word word(const std::byte* record, std::size_t word) const;

  /// Negative, zero or positive, as memcmp. Words before `first_word` are taken to be equal.
  int compare(const std::byte* left, const std::byte* right, std::size_t first_word = 0) const;

  /// For a record that is known to agree with `model` before `first_word`: the word, at most `end_word`,
  /// before which it surely agrees. It compares a long string's bytes, which is far quicker than making its
  /// words.
  std::size_t end_of_same_words(const std::byte* record, const std::byte* model, std::size_t first_word,
                                std::size_t end_word) const;

  /// One word of each of `count` consecutive records. Vectorised.
  void extract(std::size_t word, const std::byte* records, std::size_t count, Word* words) const;

  /// The first record that is less than the one before it (or equal, if `strict`), or `count`. Vectorised.
  std::size_t first_disorder(const std::byte* records, std::size_t count, bool strict = false) const;

  std::size_t stride() const override { return record_size_; }
  std::size_t least_weight() const override { return record_size_; }
  int compare(ConstBytes left, ConstBytes right) const override { return compare(left.data(), right.data()); }
  std::size_t first_disorder(const Records& records, bool strict = false) const override {
    return first_disorder(records.data(), records.count(), strict);
  }
  std::size_t find_group_starts(const Records& sorted, std::uint32_t* starts) const override;
  std::size_t find_below(const Records& records, ConstBytes bound, bool ties,
                         std::uint32_t* numbers) const override;

 private:
  struct Tables;

  std::size_t record_size_;
  std::shared_ptr<const Tables> tables_;  // Shared, since a long key's take MiB.
  std::span<const KeyAtom> atoms_;
  std::span<const std::uint32_t> word_starts_;
  bool bare_ = false;
  std::size_t adjacent_words_ = 0;  // So many first words are of integers that lie one after another.
};

}  // namespace vastsort
