// Turns a line into the joined codes of its keys.
#pragma once

#include "format/lines/line_keys.hpp"
#include "format/lines/line_locale.hpp"
#include "format/text_format.hpp"

namespace vastsort {

struct LineKeying {
  LineLocale locale;
  std::vector<LineKey> keys{};  // Those with `reverse` are inverted.
  std::optional<char> separator{};
  std::uint64_t random_seed = 0;
};

/// `keying` must outlive the result.
std::unique_ptr<RowKeyer> make_line_keyer(const LineKeying& keying);

/// From the first bytes of the file, or a new one if the path is empty.
std::uint64_t draw_random_seed(const std::string& path);

}  // namespace vastsort
