// Hashes of many records that do not depend on their order, compiled for each instruction set.
#pragma once

#include "record/key_order.hpp"

namespace vastsort {

/// The sum of a hash of each record: the same for any order of the same records.
std::uint64_t hash_records(const std::byte* records, std::size_t record_size, std::size_t count);

/// The same, with each record bound to its position.
std::uint64_t hash_placed_records(const std::byte* records, std::size_t record_size,
                                  std::span<const std::uint32_t> positions);

}  // namespace vastsort
