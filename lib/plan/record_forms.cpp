#include "plan/record_forms.hpp"

#include "format/keyed_rows.hpp"
#include "record/value.hpp"

namespace vastsort {

RecordForms::RecordForms(const Options& options, const std::vector<Field>& summed)
    : indexed(options.index),
      grouped(options.unique || options.count || !summed.empty()),
      counted(options.count || (!summed.empty() && (options.min_count || options.max_count))),
      shows_count(options.count),
      limit(options.limit),
      verified(options.verify),
      has_key_sets(!options.intersect.empty() || !options.except.empty()) {
  for (const Field& field : summed) (is_real(field.type) ? real_sums : sums).push_back(field);
  totals_size = (sums.size() + (counted ? 1 : 0)) * sizeof(std::uint64_t);
  if (options.min_count || options.max_count) {
    count_bounds = {options.min_count.value_or(0), options.max_count.value_or(UINT64_MAX)};
  }
  if (options.shuffle) shuffle.emplace(options.seed.value());
}

RecordForms::RecordForms(const Layout& layout, const Options& options) : RecordForms(options, layout.sums) {
  describe_binary(layout);
}

RecordForms::RecordForms(const InputFormat& format, const Options& options)
    : RecordForms(options, format.layout.sums) {
  if (!format.rows) {
    describe_binary(format.layout);
    return;
  }
  rows = format.rows;
  keys_follow_from_rows = !rows->is_indexed() && !shuffle;
  StringLayout layout = rows->layout();
  record_order = std::make_shared<StringOrder>(layout);
  layout.totals_size = totals_size;
  group_order = std::make_shared<StringOrder>(layout);
  if (indexed) kept.size = sizeof(std::uint64_t);
}

void RecordForms::describe_binary(const Layout& layout) {
  input_size = layout.record_size;
  input_keys = layout.keys;
  kept = {0, layout.record_size};
  std::vector<Key> keys = layout.keys;
  if (shuffle) {
    keys = {{.type = u64_type}};
    kept = {u64_type.size, indexed ? u64_type.size : layout.record_size};
  } else if (indexed) {
    std::size_t first = keys.empty() ? 0 : layout.record_size;
    std::size_t end = 0;
    for (const Key& key : keys) {
      first = std::min<std::size_t>(first, key.offset);
      end = std::max<std::size_t>(end, key.end());
    }
    for (Key& key : keys) key.offset -= first;
    indexed_keys = {first, end - first};
    kept = {end - first, sizeof(std::uint64_t)};
  }
  const auto order = std::make_shared<KeyOrder>(kept.offset + kept.size, keys);
  record_order = order;
  group_order = std::make_shared<KeyOrder>(order->widened(order->record_size() + totals_size));
}

std::size_t RecordForms::output_size() const {
  return kept.size == 0 ? 0 : kept.size + (shows_count ? sizeof(std::uint64_t) : 0);
}

std::optional<std::uint64_t> RecordForms::records_kept(std::optional<std::uint64_t> records) const {
  if (!records || grouped || filters()) return std::nullopt;
  return std::min(*records, limit.value_or(*records));
}

}  // namespace vastsort
