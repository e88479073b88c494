#include "record/string_order.hpp"

namespace vastsort {
namespace {

[[gnu::always_inline]] inline ConstBytes compared_part(const StringLayout& layout, ConstBytes record) {
  return record.first(layout.compared_size(record));
}

}  // namespace

// A lone record may be a copy with no slack after it, so this reads only its own bytes.
int StringOrder::compare(ConstBytes left, ConstBytes right) const {
  if (layout_.descending) std::swap(left, right);
  return text_of(compared_part(layout_, left)).compare(text_of(compared_part(layout_, right)));
}

std::size_t StringOrder::first_disorder(const Records& records, bool strict) const {
  if (records.empty()) return 0;
  const StringLayout layout = layout_;
  const int least_wrong_sign = strict ? 0 : 1;
  ConstBytes before = compared_part(layout, records[0]);
  for (std::size_t i = 1; i < records.count(); ++i) {
    const ConstBytes key = compared_part(layout, records[i]);
    const int sign = compare_strings(before, key);
    if ((layout.descending ? -sign : sign) >= least_wrong_sign) return i;
    before = key;
  }
  return records.count();
}

std::size_t StringOrder::find_group_starts(const Records& sorted, std::uint32_t* starts) const {
  const StringLayout layout = layout_;
  std::size_t groups = 1;
  starts[0] = 0;
  ConstBytes before = compared_part(layout, sorted[0]);
  for (std::uint32_t i = 1; i < sorted.count(); ++i) {
    const ConstBytes key = compared_part(layout, sorted[i]);
    const bool same =
        key.size() == before.size() && shared_prefix(key.data(), before.data(), key.size()) == key.size();
    starts[groups] = i;
    groups += same ? 0 : 1;
    before = key;
  }
  return groups;
}

std::size_t StringOrder::find_below(const Records& records, ConstBytes bound, bool ties,
                                    std::uint32_t* numbers) const {
  const StringLayout layout = layout_;
  const ConstBytes bound_key = compared_part(layout, bound);
  std::size_t found = 0;
  for (std::uint32_t i = 0; i < records.count(); ++i) {
    const int sign = compare_strings(compared_part(layout, records[i]), bound_key);
    numbers[found] = i;
    found += (layout.descending ? -sign : sign) < (ties ? 1 : 0) ? 1 : 0;
  }
  return found;
}

}  // namespace vastsort
