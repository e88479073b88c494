// From the text of the layout options to a Layout.
#pragma once

#include <optional>
#include <string_view>

#include "record/layout.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

/// The size and fields that --type, --record-size and --fields give, if any of them is set.
/// --record-size alone gives no fields.
std::optional<Layout> described_record(const Options& options);

/// Adds the keys and sums. A record with no fields gets one for each of them, and bytes in between.
Layout with_keys(Layout record, const Options& options);

/// OFFSET:TYPE, within the `size` bytes of a `whole` such as "record". `option` starts the error message.
Field parse_place(std::string_view text, std::uint64_t size, std::string_view whole, std::string_view option);

}  // namespace vastsort
