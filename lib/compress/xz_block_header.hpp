// What the header of a block in an xz stream says.
#pragma once

#include <lzma.h>

#include <array>
#include <optional>

#include "io/sink.hpp"

namespace vastsort {

/// The check of the streams that we write, as in the xz program.
constexpr lzma_check xz_check = LZMA_CHECK_CRC64;

struct XzBlockHeader {
  std::uint64_t decoder_memory;
  std::uint64_t plain_bytes;     // Or LZMA_VLI_UNKNOWN.
  std::uint64_t unpadded_bytes;  // The compressed size as the index has it, or LZMA_VLI_UNKNOWN.
};

/// Nothing unless `block` starts with a whole, valid header.
inline std::optional<XzBlockHeader> read_xz_block_header(ConstBytes block) {
  if (block.empty()) return std::nullopt;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(block.data());
  std::array<lzma_filter, LZMA_FILTERS_MAX + 1> filters{};
  lzma_block header{};
  header.check = xz_check;
  header.filters = filters.data();
  header.header_size = lzma_block_header_size_decode(bytes[0]);
  if (header.header_size > block.size() || lzma_block_header_decode(&header, nullptr, bytes) != LZMA_OK) {
    return std::nullopt;
  }
  const std::uint64_t memory = lzma_raw_decoder_memusage(filters.data());
  lzma_filters_free(filters.data(), nullptr);
  if (memory == UINT64_MAX) return std::nullopt;
  return XzBlockHeader{memory, header.uncompressed_size, lzma_block_unpadded_size(&header)};
}

}  // namespace vastsort
