#include "input/fortran_order.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "record/value.hpp"

namespace vastsort {
namespace {

constexpr std::size_t scratch_bytes = 64 << 10;

/// Reading this many unwanted bytes costs about as much as one more system call.
constexpr std::size_t cheap_gap = 4 << 10;

/// In the file the first axis changes fastest; in a row, the last.
std::uint64_t place_in_row(const Dimensions& shape, std::uint64_t column) {
  std::uint64_t place = 0;
  for (const std::uint64_t length : shape) {
    place = place * length + column % length;
    column /= length;
  }
  return place;
}

void spread(const std::byte* from, std::size_t size, std::size_t count, std::byte* to, std::size_t stride) {
  with_size(size, [&](auto known_size) {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i * stride, from + i * known_size, known_size);
  });
}

}  // namespace

void read_fortran_rows(const ReadAt& read_at, std::uint64_t offset, const Dtype& row,
                       std::uint64_t rows_in_file, std::uint64_t first_row, Bytes buffer) {
  const std::size_t element = row.element_size();
  const std::size_t columns = row.elements();
  const std::size_t row_size = element * columns;
  const std::size_t rows = buffer.size() / row_size;
  const std::uint64_t column_size = rows_in_file * element;
  std::vector<std::byte> scratch(std::max(scratch_bytes, element));
  for (std::size_t done = 0, count = 0; done < rows; done += count) {
    count = std::min(rows - done, scratch.size() / element);
    const std::size_t wanted = count * element;
    const std::size_t together =
        column_size - wanted > cheap_gap ? 1 : 1 + (scratch.size() - wanted) / column_size;
    for (std::size_t first = 0; first < columns; first += together) {
      const std::size_t taken = std::min(together, columns - first);
      read_at({scratch.data(), (taken - 1) * column_size + wanted},
              offset + first * column_size + (first_row + done) * element);
      for (std::size_t i = 0; i < taken; ++i) {
        std::byte* to = &buffer[done * row_size + place_in_row(row.shapes.back(), first + i) * element];
        spread(&scratch[i * column_size], element, count, to, row_size);
      }
    }
  }
}

}  // namespace vastsort
