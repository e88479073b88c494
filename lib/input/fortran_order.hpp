// Reads rows from an array that is stored column by column.
#pragma once

#include <memory>

#include "format/binary/dtype.hpp"
#include "input/input_bytes.hpp"

namespace vastsort {

struct FortranArray {
  ReadAt read_at;
  std::uint64_t offset;  // Of the array, for read_at.
  const Dtype& row;
  std::uint64_t rows;
};

/// Rows [first_row, end_row) in C order. Claims must be for whole rows. Wide rows are read in bands of up to
/// `band_bytes`, which serve many claims.
std::unique_ptr<InputBytes> open_fortran_rows(FortranArray array, std::uint64_t first_row,
                                              std::uint64_t end_row, std::size_t band_bytes);

}  // namespace vastsort
