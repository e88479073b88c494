#include "compress/codec.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "runtime/message.hpp"

namespace vastsort {
namespace {

struct CodecFacts {
  Codec codec;
  std::string_view name;
  /// Also the default: sorted data repeats itself close by, and higher levels take longer than the sort.
  int lowest_level;
  int highest_level;
};

/// In the order of the enumeration.
constexpr std::array<CodecFacts, 4> codec_facts{{
    {Codec::none, "none", 0, 0},
    {Codec::gzip, "gzip", 1, 12},
    {Codec::zstd, "zstd", 1, 22},
    {Codec::xz, "xz", 0, 9},
}};

struct CodecSuffix {
  std::string_view text;
  Codec codec;
};

CodecSuffix codec_suffix_of(std::string_view path) {
  constexpr std::array<CodecSuffix, 4> suffixes{
      {{".gz", Codec::gzip}, {".bgz", Codec::gzip}, {".zst", Codec::zstd}, {".xz", Codec::xz}}};
  for (const CodecSuffix& suffix : suffixes) {
    if (path.ends_with(suffix.text)) return suffix;
  }
  return {"", Codec::none};
}

const CodecFacts& facts_of(Codec codec) {
  return codec_facts.at(static_cast<std::size_t>(codec));
}

}  // namespace

std::string_view codec_name(Codec codec) {
  return facts_of(codec).name;
}

Compression parse_compression(std::string_view text) {
  const std::size_t colon = text.find(':');
  const auto* facts = std::ranges::find(codec_facts, text.substr(0, colon), &CodecFacts::name);
  if (facts == codec_facts.end()) {
    fail("--compress takes gzip, zstd, xz or none, with an optional :LEVEL, not {}", quote(text));
  }
  if (colon == std::string_view::npos) return {facts->codec, facts->lowest_level};
  if (facts->codec == Codec::none) fail("--compress none takes no level");

  const std::string_view digits = text.substr(colon + 1);
  const char* const end = digits.data() + digits.size();
  int level = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, level);
  if (error != std::errc() || stop != end || level < facts->lowest_level || level > facts->highest_level) {
    fail("--compress {} takes a level from {} to {}, not {}", facts->name, facts->lowest_level,
         facts->highest_level, quote(digits));
  }
  return {facts->codec, level};
}

Compression compression_for_name(std::string_view path) {
  const Codec codec = codec_suffix_of(path).codec;
  return {codec, facts_of(codec).lowest_level};
}

std::string_view without_codec_suffix(std::string_view path) {
  path.remove_suffix(codec_suffix_of(path).text.size());
  return path;
}

}  // namespace vastsort
