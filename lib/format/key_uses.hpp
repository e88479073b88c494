// The operations that ask of keys whether they are equal, as -u does.
#pragma once

#include "vastsort/vastsort.hpp"

namespace vastsort {

inline bool filters_by_key(const Options& options) {
  return options.min_count || options.max_count || !options.intersect.empty() || !options.except.empty();
}

inline bool splits_output(const Options& options) {
  return options.split != 0 || options.split_size != 0;
}

}  // namespace vastsort
