// What a file seems to be, by its first bytes.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "compress/codec.hpp"

namespace vastsort {

enum class ContentKind { unknown, text, utf16, gzip, zstd, xz, bzip2, lz4, zip, tar, parquet, arrow, hdf5 };

/// A verdict looks at no more than this.
inline constexpr std::size_t content_sample_size = 64 << 10;

/// Empty if the verdict needs more bytes than `start` has, which cannot be when `is_final` says that no more
/// will come. Most binary records are `unknown` after a few bytes.
std::optional<ContentKind> content_kind(std::string_view start, bool is_final);

/// The same for the codecs that are read. Only a start that spells the magic of one needs more bytes.
std::optional<Codec> codec_of(std::string_view start, bool is_final);

}  // namespace vastsort
