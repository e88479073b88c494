#include "cpu/column_sort.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "cpu/slice_pieces.hpp"
#include "cpu/sorting_network.hpp"
#include "cpu/vector_sort.hpp"
#include "record/record_copy.hpp"
#include "runtime/staggered_loop.hpp"

#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/column_sort.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {

// With AVX-512 the quicksort is as fast, once two threads share a core's cache. No other set has been timed.
#if HWY_TARGET != HWY_AVX2
template <class Unsigned>
bool sort_words(std::span<const Records> /*pieces*/, std::span<Unsigned> /*words*/, Bytes /*room*/) {
  return false;
}
#else

namespace hn = hwy::HWY_NAMESPACE;

/// A column has this many cells. The words that find theirs full are left over, and merged in afterwards.
constexpr std::size_t rows = 32;

/// The mean words in a column. Random ones leave 0.1% over with the usual, and 1.6% with the most.
constexpr std::size_t usual_height = 21;
constexpr std::size_t most_height = 27;
constexpr std::size_t words_per_leftover = 24;

/// With fewer values in each, rounding would make some columns far taller than others.
constexpr std::size_t least_values_per_column = 4;

constexpr std::size_t words_dealt_at_once = 256;

/// Vectors interleave their lanes within blocks of this size.
constexpr std::size_t block_bytes = 16;

/// A range that holds all but a few of the words, going by a sample. That spares a pass over them all.
template <class Unsigned>
std::pair<Unsigned, Unsigned> likely_range(std::span<const Records> pieces, std::size_t count) {
  constexpr std::size_t places = 64;
  constexpr std::size_t words_per_place = 16;
  Unsigned lowest = std::numeric_limits<Unsigned>::max();
  Unsigned highest = 0;
  std::size_t words_before = 0;
  for (std::size_t place = 0; place <= places; ++place) {
    const std::size_t position = place * (count - 1) / places;
    for (; position - words_before >= pieces.front().count(); pieces = pieces.subspan(1))
      words_before += pieces.front().count();
    const std::span rest = words_of<Unsigned>(pieces.front()).subspan(position - words_before);
    for (const Unsigned word : rest.first(std::min(words_per_place, rest.size()))) {
      lowest = std::min(lowest, word);
      highest = std::max(highest, word);
    }
  }
  const Unsigned margin = (highest - lowest) / (places * words_per_place / 4);
  return {lowest - std::min(margin, lowest), highest + std::min<Unsigned>(margin, ~highest)};
}

/// Divides the distances from 0 to `width` into columns of nearly the same width. It goes by their highest 31
/// bits, since vectors multiply those quickly.
class Dealing {
 public:
  Dealing(std::uint64_t width, std::size_t columns)
      : dropped_bits_(std::bit_width(width >> 31)),
        scale_(static_cast<std::uint32_t>((std::uint64_t{columns} << 32) / ((width >> dropped_bits_) + 1))),
        least_width_(UINT32_MAX / scale_) {}

  template <class Unsigned>
  HWY_INLINE std::uint32_t column_of(Unsigned distance) const {
    return (std::uint64_t{static_cast<std::uint32_t>(distance >> dropped_bits_)} * scale_) >> 32;
  }

  /// No distance in this column, or a later one, is less.
  HWY_INLINE std::uint64_t start_of(std::size_t column) const {
    return column * least_width_ << dropped_bits_;
  }

  /// No distance in a group of neighbours is this far from its start. Rounding adds one for each column.
  std::uint64_t reach(std::size_t neighbours, std::size_t columns) const {
    return (neighbours * least_width_ + columns) << dropped_bits_;
  }

 private:
  unsigned dropped_bits_;
  std::uint32_t scale_;
  std::uint64_t least_width_;
};

/// A cell holds the low bits of a word. A tile is the columns that share a vector: their words differ by so
/// little that those bits order them.
template <class Unsigned, class Cell>
class Columns {
 public:
  using Tag = hn::ScalableTag<Cell>;
  using Vector = hn::Vec<Tag>;
  static constexpr std::size_t lanes = hn::MaxLanes(Tag());

  /// AVX2 has no minimum of 64-bit integers, but those between these bounds order as doubles do.
  static constexpr bool as_doubles = sizeof(Cell) == sizeof(double);
  static constexpr auto lowest_cell = static_cast<Cell>(as_doubles ? std::uint64_t{1} << 52 : 0);
  static constexpr auto highest_cell =
      static_cast<Cell>(as_doubles ? std::uint64_t{0x7FE} << 52 : UINT64_MAX);

  /// Words outside the `range` are left over.
  Columns(std::span<Unsigned> words, std::pair<Unsigned, Unsigned> range, Bytes room)
      : words_(words), lowest_(range.first), width_(range.second - range.first) {
    const std::size_t most_leftovers = words.size() / words_per_leftover;
    // An odd number of cache lines in a row spreads the cells of a column over the cache.
    constexpr std::size_t cells_per_line = cache_line / sizeof(Cell);
    const std::size_t room_for_columns =
        left_after(room.size(), most_leftovers * sizeof(Unsigned) + 2 * cache_line);
    const std::size_t lines = std::min(divide_up(words.size(), usual_height * cells_per_line) + 1,
                                       room_for_columns / (rows * cache_line + cells_per_line));
    if (lines == 0) return;
    columns_ = ((lines - 1) | 1) * cells_per_line;
    cells_ =
        reinterpret_cast<Cell*>(room.data() + -reinterpret_cast<std::uintptr_t>(room.data()) % cache_line);
    leftovers_ = {reinterpret_cast<Unsigned*>(cells_ + rows * columns_), most_leftovers};
    heights_ = reinterpret_cast<std::uint8_t*>(leftovers_.data() + most_leftovers);
  }

  bool are_enough() const {
    return columns_ > lanes && columns_ * most_height >= words_.size() &&
           width_ / columns_ >= least_values_per_column;
  }

  bool have_wide_enough_cells() const {
    return Dealing(width_, columns_).reach(lanes, columns_) <= Cell{highest_cell - lowest_cell};
  }

  bool sort(std::span<const Records> pieces) {
    const Dealing dealing(width_, columns_);
    std::fill_n(heights_, columns_, 0);
    heights_[columns_] = rows;  // All that lies outside finds this one full.
    bool has_room = true;
    for_each_piece(pieces, [&](const Records& piece)
                               HWY_ATTR { has_room = has_room && deal(dealing, words_of<Unsigned>(piece)); });
    if (!has_room) return false;

    leftovers_ = leftovers_.first(left_over_);
    VectorSort()(leftovers_);
    Unsigned* to = words_.data();
    for (; !leftovers_.empty() && leftovers_.front() < lowest_; leftovers_ = leftovers_.subspan(1))
      *to++ = leftovers_.front();
    for (std::size_t first = 0; first < columns_; first += lanes) to = sort_tile(dealing, first, to);
    std::ranges::copy(leftovers_, to);
    return true;
  }

 private:
  static constexpr std::size_t block_lanes = block_bytes / sizeof(Cell);
  using Tile = Vector[rows];

  /// Returns false if too many words are left over.
  HWY_INLINE bool deal(const Dealing dealing, std::span<const Unsigned> words) {
    const Unsigned lowest = lowest_;
    const Unsigned width = width_;
    const auto outside = static_cast<std::uint32_t>(columns_);
    for (std::array<std::uint32_t, words_dealt_at_once> columns; !words.empty();) {
      const std::size_t count = std::min(words.size(), columns.size());
      for (std::size_t i = 0; i < count; ++i) {
        const Unsigned distance = words[i] - lowest;
        const std::uint32_t column = dealing.column_of(distance);
        columns[i] = distance > width ? outside : column;
      }
      put_in_columns(words.data(), columns.data(), count);
      if (left_over_ > leftovers_.size()) return false;
      words = words.subspan(count);
    }
    return true;
  }

  /// On its own, so that all its variables have registers.
  HWY_NOINLINE void put_in_columns(const Unsigned* words, const std::uint32_t* column_of, std::size_t count) {
    const auto cell_in = [heights = heights_, columns = columns_](std::size_t, std::uint32_t column)
                             HWY_ATTR { return heights[column]++ * columns + column; };
    const auto store = [=, this, cells = cells_, end = rows * columns_](std::size_t i, std::size_t cell)
                           HWY_ATTR {
                             if (cell >= end) [[unlikely]]
                               return leave_over(words[i], column_of[i]);
                             cells[cell] = static_cast<Cell>(words[i]);
                           };
    constexpr std::size_t free_registers = 6;
    staggered_loop<free_registers>(
        count, [=](std::size_t i) HWY_ATTR { return column_of[i]; }, cell_in, store);
  }

  HWY_INLINE void leave_over(Unsigned word, std::size_t column) {
    heights_[column] = rows;
    if (left_over_ < leftovers_.size()) leftovers_[left_over_] = word;
    ++left_over_;
  }

  /// Cells become distances from `start`, and empty ones the highest.
  HWY_INLINE void load(std::size_t first, Unsigned start, Tile& tile) const {
    const Tag tag;
    const hn::RebindToSigned<Tag> counts;
    HWY_ALIGN std::make_signed_t<Cell> wide_heights[lanes];
    std::copy_n(heights_ + first, lanes, wide_heights);
    const auto heights = hn::Load(counts, wide_heights);
#pragma GCC unroll 32
    for (std::size_t row = 0; row < rows; ++row) {
      const Vector cells = hn::Load(tag, cells_ + row * columns_ + first);
      const auto is_filled = hn::RebindMask(tag, hn::Gt(heights, hn::Set(counts, row)));
      tile[row] = hn::IfThenElse(is_filled, hn::Sub(cells, hn::Set(tag, static_cast<Cell>(start))),
                                 hn::Set(tag, highest_cell));
    }
  }

  static HWY_INLINE void sort_each_column(Tile& tile) {
    const std::conditional_t<as_doubles, hn::ScalableTag<double>, Tag> compared;
    static constexpr SortingNetwork<rows> network;
#pragma GCC unroll 256
    for (std::size_t i = 0; i < network.comparators.size(); ++i) {
      const auto [low, high] = network.comparators[i];
      const auto one = hn::BitCast(compared, tile[low]);
      const auto other = hn::BitCast(compared, tile[high]);
      tile[low] = hn::BitCast(Tag(), hn::Min(one, other));
      tile[high] = hn::BitCast(Tag(), hn::Max(one, other));
    }
  }

  /// Transposes each square that is a block wide, by perfect shuffles. A block then holds part of a column.
  static HWY_INLINE void turn_squares(const Tile& tile, Cell* to) {
    constexpr std::size_t half = block_lanes / 2;
#pragma GCC unroll 32
    for (std::size_t row = 0; row < rows; row += block_lanes) {
      Vector square[block_lanes];
      Vector shuffled[block_lanes];
#pragma GCC unroll 8
      for (std::size_t i = 0; i < block_lanes; ++i) square[i] = tile[row + i];
#pragma GCC unroll 4
      for (std::size_t round = 1; round < block_lanes; round *= 2) {
#pragma GCC unroll 4
        for (std::size_t i = 0; i < half; ++i) {
          shuffled[2 * i] = hn::InterleaveLower(Tag(), square[i], square[half + i]);
          shuffled[2 * i + 1] = hn::InterleaveUpper(Tag(), square[i], square[half + i]);
        }
#pragma GCC unroll 8
        for (std::size_t i = 0; i < block_lanes; ++i) square[i] = shuffled[i];
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < block_lanes; ++i) hn::Store(square[i], Tag(), to + (row + i) * lanes);
    }
  }

  /// Writes all the rows of a column, the empty ones too, which spares a branch that is hard to predict.
  static HWY_INLINE void write_column(const Cell* turned, std::size_t lane, Unsigned start, Unsigned* to) {
    const hn::CappedTag<Unsigned, block_lanes> words;
    const hn::Rebind<Cell, decltype(words)> cells;
    const Cell* from = turned + lane % block_lanes * lanes + lane / block_lanes * block_lanes;
#pragma GCC unroll 32
    for (std::size_t row = 0; row < rows; row += hn::MaxLanes(words)) {
      const auto part = hn::LoadU(cells, from + row / block_lanes * block_lanes * lanes + row % block_lanes);
      if constexpr (sizeof(Cell) == sizeof(Unsigned)) {
        hn::StoreU(hn::Add(part, hn::Set(words, start)), words, to + row);
      } else {
        hn::StoreU(hn::Add(hn::PromoteTo(words, part), hn::Set(words, start)), words, to + row);
      }
    }
  }

  /// Returns where its words end.
  HWY_NOINLINE Unsigned* sort_tile(const Dealing& dealing, std::size_t first, Unsigned* to) {
    const auto start = static_cast<Unsigned>(lowest_ + dealing.start_of(first) - lowest_cell);
    Tile tile;
    HWY_ALIGN Cell turned[rows * lanes];
    load(first, start, tile);
    sort_each_column(tile);
    turn_squares(tile, turned);

    const std::uint8_t* const heights = heights_ + first;
    const Unsigned* const end = words_.data() + words_.size();
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::size_t height = heights[lane];
      const bool is_plain = height < rows && static_cast<std::size_t>(end - to) >= rows;
      std::array<Unsigned, rows> column;
      write_column(turned, lane, start, is_plain ? to : column.data());
      to = is_plain ? to + height : merge_leftovers(dealing, first + lane, {column.data(), height}, to);
    }
    return to;
  }

  HWY_NOINLINE Unsigned* merge_leftovers(const Dealing& dealing, std::size_t column,
                                         std::span<const Unsigned> dealt, Unsigned* to) {
    std::size_t count = 0;
    for (; count < leftovers_.size(); ++count) {
      const Unsigned distance = leftovers_[count] - lowest_;
      if (distance > width_ || dealing.column_of(distance) != column) break;
    }
    to = std::ranges::merge(dealt, leftovers_.first(count), to).out;
    leftovers_ = leftovers_.subspan(count);
    return to;
  }

  std::span<Unsigned> words_;
  Unsigned lowest_;
  Unsigned width_;
  std::size_t columns_ = 0;
  Cell* cells_ = nullptr;  // Row by row.
  std::uint8_t* heights_ = nullptr;
  std::span<Unsigned> leftovers_;
  std::size_t left_over_ = 0;
};

template <class Unsigned>
bool sort_words(std::span<const Records> pieces, std::span<Unsigned> words, Bytes room) {
  const std::pair range = likely_range<Unsigned>(pieces, words.size());
  Columns<Unsigned, hwy::MakeNarrow<Unsigned> > narrow(words, range, room);
  if (narrow.are_enough() && narrow.have_wide_enough_cells()) return narrow.sort(pieces);
  Columns<Unsigned, Unsigned> wide(words, range, room);
  return wide.are_enough() && wide.have_wide_enough_cells() && wide.sort(pieces);
}
#endif

bool SortColumns32(std::span<const Records> pieces, std::span<std::uint32_t> to, Bytes room) {
  return sort_words(pieces, to, room);
}

bool SortColumns64(std::span<const Records> pieces, std::span<std::uint64_t> to, Bytes room) {
  return sort_words(pieces, to, room);
}

}  // namespace vastsort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vastsort {

HWY_EXPORT(SortColumns32);
HWY_EXPORT(SortColumns64);

/// For fewer, most columns would be padding.
constexpr std::size_t least_words_for_columns = 1024;

bool sort_in_columns(std::span<const Records> pieces, std::span<std::uint32_t> to, Bytes room) {
  return to.size() >= least_words_for_columns && HWY_DYNAMIC_DISPATCH(SortColumns32)(pieces, to, room);
}

bool sort_in_columns(std::span<const Records> pieces, std::span<std::uint64_t> to, Bytes room) {
  return to.size() >= least_words_for_columns && HWY_DYNAMIC_DISPATCH(SortColumns64)(pieces, to, room);
}

}  // namespace vastsort
#endif
