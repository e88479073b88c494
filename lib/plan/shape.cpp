#include "plan/shape.hpp"

#include <algorithm>

namespace vastsort {

Shape::Shape(const Layout& layout, const Options& options)
    : input_size(layout.record_size),
      kept{0, layout.record_size},
      grouped(options.unique || options.count || !layout.sums.empty()),
      counted(options.count),
      sums(layout.sums),
      input_keys(layout.keys),
      totals_offset(layout.record_size),
      limit(options.limit),
      verified(options.verify) {
  std::vector<Key> keys = layout.keys;
  if (options.index) {
    std::size_t first = keys.empty() ? 0 : layout.record_size;
    std::size_t end = 0;
    for (const Key& key : keys) {
      first = std::min<std::size_t>(first, key.offset);
      end = std::max<std::size_t>(end, key.offset + key.type.size * key.count);
    }
    for (Key& key : keys) key.offset -= first;
    indexed_keys = {first, end - first};
    kept = {end - first, sizeof(std::uint64_t)};
    totals_offset = kept.offset + kept.size;
  }
  chunk_order = std::make_shared<KeyOrder>(totals_offset, keys);
  const std::size_t totals = sums.size() + (counted ? 1 : 0);
  group_order =
      std::make_shared<KeyOrder>(chunk_order->widened(totals_offset + totals * sizeof(std::uint64_t)));
}

Shape Shape::of_groups() const {
  Shape shape = *this;
  shape.input_size = group_size();
  shape.indexed_keys.reset();
  shape.chunk_order = group_order;
  return shape;
}

}  // namespace vastsort
