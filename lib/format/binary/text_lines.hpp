// Records as text: one a line, values separated by tabs.
#pragma once

#include <string>
#include <vector>

#include "record/layout.hpp"

namespace vastsort {

class TextLines {
 public:
  TextLines(std::size_t record_size, std::vector<Field> fields);

  std::size_t longest_line() const { return longest_line_; }
  void operator()(const std::byte* records, std::size_t count, std::string& text) const;

 private:
  std::size_t record_size_;
  std::vector<Field> fields_;
  std::size_t longest_line_ = 0;
};

/// For messages: the values of a record's keys, in brackets.
std::string describe_key(const std::vector<Key>& keys, const std::byte* record);

}  // namespace vastsort
