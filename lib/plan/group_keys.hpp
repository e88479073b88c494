// Which groups have the same key, to the filters and to --split.
#pragma once

#include "plan/record_forms.hpp"
#include "record/string_order.hpp"

namespace vastsort {

/// Keys are equal if -u would take them so. The order of lines can be finer, as whole lines break its ties.
class GroupKeys {
 public:
  explicit GroupKeys(const RecordForms& forms) : order_(forms.group_order) {
    if (!forms.rows) return;
    text_ = static_cast<const StringOrder&>(*order_).layout();
    text_->compares_payload = !text_->has_key;
    order_ = std::make_shared<StringOrder>(*text_);
  }

  /// Of groups, by their keys alone.
  const RecordOrder& order() const { return *order_; }

  /// Unset for binary records.
  const std::optional<StringLayout>& text_layout() const { return text_; }

  /// As much of a group as compare() needs.
  ConstBytes key_of(ConstBytes group) const {
    return text_ ? group.first(text_->compared_size(group)) : group;
  }

  /// Negative, zero or positive, as memcmp. The keys may be those of groups with other totals.
  int compare(ConstBytes left, ConstBytes right) const {
    if (!text_) return order_->compare(left, right);
    return text_->descending ? text_of(right).compare(text_of(left)) : text_of(left).compare(text_of(right));
  }

  /// How many of the sorted groups are below the key, or with `ties`, not above it.
  std::size_t count_before(const Records& groups, ConstBytes key, bool ties) const {
    std::size_t low = 0;
    for (std::size_t high = groups.count(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      if (compare(key_of(groups[middle]), key) < (ties ? 1 : 0)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

 private:
  std::shared_ptr<const RecordOrder> order_;
  std::optional<StringLayout> text_;
};

}  // namespace vastsort
