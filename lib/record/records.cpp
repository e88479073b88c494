#include "record/records.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "record/record_hash.hpp"

namespace vastsort {

Records Records::first_by_weight(std::size_t most) const {
  if (weight() <= most) return *this;
  if (stride_ != 0) return first(std::max<std::size_t>(most / stride_, 1));
  return first(
      first_number_that_fails(1, count_, [&](std::size_t last) { return first(last + 1).weight() <= most; }));
}

std::size_t count_of(std::span<const Records> pieces) {
  std::size_t count = 0;
  for (const Records& piece : pieces) count += piece.count();
  return count;
}

std::size_t weight_of(std::span<const Records> pieces) {
  std::size_t weight = 0;
  for (const Records& piece : pieces) weight += piece.weight();
  return weight;
}

std::uint64_t hash_of(const Records& records) {
  if (records.stride() != 0) return hash_records(records.data(), records.stride(), records.count());
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < records.count(); ++i) sum += XXH3_64bits(records[i].data(), records[i].size());
  return sum;
}

}  // namespace vastsort
