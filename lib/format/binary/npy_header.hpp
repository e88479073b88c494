// The header of a NumPy .npy file. Errors say what is wrong with "it"; the caller names the file.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "format/binary/dtype.hpp"

namespace vastsort {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::size_t max_npy_header_size = 1 << 20;

struct NpyHeader {
  Dtype row;  // Its one shape, if any, is the array's without the first axis.
  std::uint64_t rows = 0;
  bool fortran_order = false;
};

/// `read(n)` gives the next n bytes, or fewer at the end of the file. The magic has been read already.
NpyHeader read_npy_header(const std::function<std::string(std::size_t)>& read);

/// The whole header, magic included, of an array in C order. Its length does not depend on `rows`.
std::string write_npy_header(const Dtype& row, std::uint64_t rows);

/// For messages: the dtype as Python writes it, with the row's shape.
std::string describe_row(const Dtype& row);

}  // namespace vastsort
