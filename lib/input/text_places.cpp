#include "input/text_places.hpp"

namespace vastsort {
namespace {

/// So much text stays in the cache between being read and being searched.
constexpr std::size_t search_bytes = 256 * kib;

}  // namespace

std::uint64_t find_row_start(const HeaderReader& headers, std::size_t longest_row, const InputFile& file,
                             std::uint64_t offset, std::uint64_t known_start) {
  const std::uint64_t size = file.size().value_or(0);
  if (offset <= known_start || offset >= size) return std::min(std::max(offset, known_start), size);
  // Any line end is a row's, unless it can be quoted.
  std::uint64_t start = headers.rows_are_lines() ? offset - 1 : known_start;
  ByteBuilder memory;
  std::vector<std::uint32_t> ends(search_bytes / weight_of_offset);
  for (std::size_t wanted = search_bytes;;) {
    const Bytes text = memory.room_as_bytes(std::min(wanted, size - start));
    file.read_at(text, start);
    const auto found = std::span(ends).first(headers.text()->find_rows(text_of(text), ends));
    if (const auto end = std::ranges::lower_bound(found, offset - start); end != found.end())
      return start + *end;
    if (!found.empty()) {
      start += found.back();
      wanted = std::max<std::size_t>(search_bytes, found.back());
    } else if (text.size() < wanted || wanted > longest_row) {
      return size;  // The share in which a row that is too long starts will report it.
    } else {
      wanted *= 2;
    }
  }
}

std::uint64_t count_lines_before(const TextFormat& format, const InputFile& file, std::uint64_t end) {
  std::uint64_t lines = file.contents().header_lines;
  ByteBuilder memory;
  for (std::uint64_t offset = 0; offset < end; offset += search_bytes) {
    const Bytes text = memory.room_as_bytes(std::min(search_bytes, end - offset));
    file.read_at(text, offset);
    lines += format.lines_in(text_of(text));
  }
  return lines;
}

}  // namespace vastsort
