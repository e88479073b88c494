// Records as strings, and back.
#pragma once

#include <string>
#include <vector>

#include "record/records.hpp"
#include "runtime/byte_builder.hpp"

using Strings = std::vector<std::string>;

inline void append_strings(const vastsort::Records& records, Strings& to) {
  for (std::size_t i = 0; i < records.count(); ++i) to.emplace_back(vastsort::text_of(records[i]));
}

inline Strings strings_of(const vastsort::Records& records) {
  Strings strings;
  append_strings(records, strings);
  return strings;
}

/// Lays strings side by side. The slack after them is not zero, so that a loop that depends on it shows.
class HeldRecords {
 public:
  /// `stride` is zero for records with offsets.
  HeldRecords(const Strings& strings, std::size_t stride) : stride_(stride) {
    for (const std::string& record : strings) {
      bytes_.insert(bytes_.end(), record.begin(), record.end());
      offsets_.push_back(static_cast<std::uint32_t>(bytes_.size()));
    }
    if (stride == 0) bytes_.resize(bytes_.size() + vastsort::slack_bytes, '\xAA');
  }

  vastsort::Records records() const {
    const vastsort::ConstBytes bytes = std::as_bytes(std::span(bytes_));
    if (stride_ != 0) return {bytes, stride_};
    return {bytes.data(), offsets_.data(), offsets_.size() - 1};
  }

 private:
  std::size_t stride_;
  std::vector<char> bytes_;
  std::vector<std::uint32_t> offsets_{0};
};
