#include "format/lines/line_fields.hpp"

#include <algorithm>
#include <set>

namespace vastsort {
namespace {

constexpr std::size_t last_field = SIZE_MAX;

// The field from whose end the key's end is found.
std::size_t field_before_end(const LineKey& key) {
  if (!key.end) return last_field;
  return key.end->bytes == 0 ? key.end->fields + 1 : key.end->fields;
}

}  // namespace

LineFields::LineFields(std::span<const LineKey> keys, std::optional<char> separator)
    : separator_(separator.value_or(0)), gap_(separator ? 1 : 0) {
  std::set<std::size_t> fields{0, last_field};
  for (const LineKey& key : keys) fields.insert({key.start.fields, field_before_end(key)});
  for (const std::size_t field : fields) stops_.push_back({.field = field});
  stops_.front().offset = -gap_;  // It wraps round, so that the first field starts at 0.
}

LineFields::Cut LineFields::cut_for(const LineKey& key) const {
  const auto stop_at = [&](std::size_t field) -> std::size_t {
    return std::ranges::lower_bound(stops_, field, {}, &Stop::field) - stops_.begin();
  };
  return {key.start, key.end.value_or(LinePlace{}), stop_at(key.start.fields),
          stop_at(field_before_end(key))};
}

}  // namespace vastsort
