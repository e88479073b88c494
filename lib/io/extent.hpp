// A place in temporary space.
#pragma once

#include <cstdint>

namespace vastsort {

struct Extent {
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t file = 0;
};

}  // namespace vastsort
