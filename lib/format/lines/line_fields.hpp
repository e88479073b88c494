// Cuts the text of each key out of a line, with one scan of its fields for all keys.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "format/lines/line_keys.hpp"
#include "format/lines/line_locale.hpp"
#include "format/text_words.hpp"

namespace vastsort {

class LineFields {
 public:
  /// Where a key lies, by the stops that scan() finds.
  struct Cut {
    LinePlace start;
    LinePlace end;
    std::size_t start_stop = 0;
    std::size_t end_stop = 0;
  };

  /// With no separator, a field is some blanks and the non-blanks after them.
  LineFields(std::span<const LineKey> keys, std::optional<char> separator);

  /// For one of the constructor's keys.
  Cut cut_for(const LineKey& key) const;

  /// slack_bytes after the line must be readable.
  void scan(std::string_view line) {
    stops_.back().offset = line.size();
    if (stops_.size() == 2) return;
    if (gap_ == 0) return find_stops<true>(line);
    find_stops<false>(line);
  }

  /// `line` is the one that was scanned last.
  std::string_view text_of(const Cut& cut, std::string_view line) const {
    const std::size_t start = offset_of(cut.start, cut.start_stop, line);
    const std::size_t end =
        cut.end.bytes == 0 ? stops_[cut.end_stop].offset : offset_of(cut.end, cut.end_stop, line);
    return {line.data() + start, std::max(start, end) - start};
  }

 private:
  /// The end of a field that some key needs. The first is before the line, and the last is the line's end.
  struct Stop {
    std::size_t field = 0;  // From 1.
    std::size_t offset = 0;
  };

  using Vector [[gnu::vector_size(16)]] = char;
  using Marks = std::uint32_t;  // A bit for each byte of a window.
  static constexpr std::size_t window = 8 * sizeof(Marks);

  template <bool by_blanks>
  Marks mark_separators(const char* text) const {
    constexpr std::uint64_t gather_top_bits = 0x0002040810204081;
    Marks marks = 0;
#pragma GCC unroll 2
    for (std::size_t at = 0; at < window; at += sizeof(Vector)) {
      Vector bytes;
      std::memcpy(&bytes, text + at, sizeof bytes);
      const auto found =
          by_blanks ? (bytes == line_blanks[0]) | (bytes == line_blanks[1]) | (bytes == line_blanks[2])
                    : bytes == separator_;
      const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(found);
      marks |= ((low & in_each_byte(0x80)) * gather_top_bits >> 56) << at;
      marks |= ((high & in_each_byte(0x80)) * gather_top_bits >> 56) << (at + 8);
    }
    return marks;
  }

  template <bool by_blanks>
  Marks mark_field_ends(std::string_view line, std::size_t at) const {
    const Marks marks = mark_separators<by_blanks>(line.data() + at);
    if (!by_blanks) return marks;
    return marks & ~(marks << 1 | Marks{at == 0 || is_line_blank(line[at - 1])});
  }

  // Marks past the line's end need no masking, as they give offsets that are cut back to it.
  template <bool by_blanks>
  void find_stops(std::string_view line) {
    std::size_t at = 0;
    std::size_t field = 1;
    Marks ends = mark_field_ends<by_blanks>(line, at);
    Stop* const last = &stops_.back();
    for (Stop* stop = &stops_[1]; stop != last;) {
      if (ends != 0) {
        if (field++ == stop->field) stop++->offset = std::min(at + std::countr_zero(ends), line.size());
        ends &= ends - 1;
      } else if (at + window < line.size()) {
        at += window;
        ends = mark_field_ends<by_blanks>(line, at);
      } else {
        stop++->offset = line.size();
      }
    }
  }

  std::size_t offset_of(const LinePlace& place, std::size_t stop, std::string_view line) const {
    std::size_t offset = std::min(stops_[stop].offset + gap_, line.size());
    if (place.skips_blanks)
      offset = skip_line_blanks(line.data() + offset, line.data() + line.size()) - line.data();
    return std::min(offset + place.bytes, line.size());
  }

  char separator_;
  std::size_t gap_;  // Between the end of a field and the start of the next.
  std::vector<Stop> stops_;
};

}  // namespace vastsort
