// NumPy's description of a record, and its translation to and from a Layout.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "record/layout.hpp"

namespace vastsort {

using Dimensions = std::vector<std::uint64_t>;

/// A scalar or a structure, perhaps repeated, perhaps itself a member of a structure.
struct Dtype {
  std::string name{};                  // UTF-8. Empty for padding.
  std::optional<std::string> title{};  // As a Python literal, since it may be any object.
  std::string code{};                  // As "<i4". Empty for a structure.
  Type type{};
  std::vector<Dtype> members{};
  std::vector<Dimensions> shapes{};  // Of sub-arrays, innermost first.

  bool operator==(const Dtype& other) const;

  // Each of these stops at max_record_size + 1.
  std::uint64_t elements() const;
  std::uint64_t element_size() const;
  std::uint64_t size() const;
};

/// A scalar, from a code such as "<i4" or "<M8[ns]".
Dtype parse_dtype_code(std::string_view code);

/// Types that NumPy lacks become void bytes.
Dtype dtype_of(Type type);
Dtype dtype_of(const Layout& layout);

/// The record size and fields of a row.
Layout record_of(const Dtype& row);

}  // namespace vastsort
