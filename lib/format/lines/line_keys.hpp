// GNU sort's keys and ordering options, read into what each key does.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "vastsort/vastsort.hpp"

namespace vastsort {

enum class Comparison { text, number, human_number, general_number, month, version, random };
enum class KeptBytes { all, dictionary, printable };

/// A place in a line: past some fields, then perhaps past blanks, then past some bytes.
struct LinePlace {
  std::size_t fields = 0;
  bool skips_blanks = false;
  std::size_t bytes = 0;

  bool operator==(const LinePlace&) const = default;
};

struct LineKey {
  LinePlace start{};
  std::optional<LinePlace> end{};  // With no bytes, it is the end of the field that follows.
  Comparison comparison = Comparison::text;
  KeptBytes kept = KeptBytes::all;
  bool folds_case = false;
  bool reverse = false;

  bool spans_line() const { return start == LinePlace{} && !end; }
  bool changes_bytes() const { return kept != KeptBytes::all || folds_case; }
  bool is_plain_line() const { return spans_line() && comparison == Comparison::text && !changes_bytes(); }
};

/// With the options that they inherit. If no key is given, there is one for the whole line.
std::vector<LineKey> parse_line_keys(const Options& options);

}  // namespace vastsort
