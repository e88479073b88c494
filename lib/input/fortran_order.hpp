// Reads rows from an array that is stored column by column.
#pragma once

#include "format/binary/dtype.hpp"
#include "io/sink.hpp"

namespace vastsort {

using ReadAt = std::function<void(Bytes buffer, std::uint64_t offset)>;

/// Fills `buffer` with whole rows in C order, from `first_row` on. The array starts at `offset` in the file.
void read_fortran_rows(const ReadAt& read_at, std::uint64_t offset, const Dtype& row,
                       std::uint64_t rows_in_file, std::uint64_t first_row, Bytes buffer);

}  // namespace vastsort
