// The sum of the CRC-32 values of many records.
#pragma once

#include "record/records.hpp"

namespace vastsort {

/// There must be fewer than 2^32 records.
std::uint64_t crc_sum_of(const Records& records);

}  // namespace vastsort
