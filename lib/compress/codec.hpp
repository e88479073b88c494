// The compressed formats, and how users name them.
#pragma once

#include <string_view>

namespace vastsort {

enum class Codec { none, gzip, zstd, xz };

struct Compression {
  Codec codec = Codec::none;
  int level = 0;

  bool operator==(const Compression&) const = default;
};

std::string_view codec_name(Codec codec);

/// Reads the value of --compress: gzip|zstd|xz|none[:LEVEL].
Compression parse_compression(std::string_view text);

/// What an output's name asks for by its ending, at the default level.
Compression compression_for_name(std::string_view path);

/// The name without the ending that names a codec: "a.csv" for "a.csv.gz".
std::string_view without_codec_suffix(std::string_view path);

}  // namespace vastsort
