#include "input/fortran_order.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <vector>

#include "input/once.hpp"
#include "record/value.hpp"
#include "runtime/buffer.hpp"
#include "runtime/pool.hpp"

namespace vastsort {
namespace {

/// A tile is read column by column and written row by row, so it should fit a core's cache.
constexpr std::size_t tile_bytes = 128 * kib;
constexpr std::size_t tile_columns = 32;

/// Columns whose distance is a power of two would compete for the same lines of the cache.
constexpr std::size_t column_padding = 64;

/// Reading this many bytes costs about as much as one more system call.
constexpr std::size_t bytes_per_call = 4 * kib;

/// In the file the first axis changes fastest; in a row, the last.
std::uint64_t place_in_row(const Dimensions& shape, std::uint64_t column) {
  std::uint64_t place = 0;
  for (const std::uint64_t length : shape) {
    place = place * length + column % length;
    column /= length;
  }
  return place;
}

/// Puts up to tile_columns columns, from `first_column` on, into the rows of `buffer`.
void read_columns(const FortranArray& array, std::size_t first_column, std::uint64_t first_row, Bytes buffer,
                  std::vector<std::byte>& tile) {
  const std::size_t element = array.row.element_size();
  const std::size_t row_size = array.row.size();
  const std::size_t columns = std::min<std::size_t>(tile_columns, array.row.elements() - first_column);
  const std::size_t rows = buffer.size() / row_size;
  const std::uint64_t column_size = array.rows * element;
  std::array<std::size_t, tile_columns> places{};
  for (std::size_t i = 0; i < columns; ++i)
    places[i] = place_in_row(array.row.shapes.back(), first_column + i) * element;

  for (std::size_t done = 0, count = 0; done < rows; done += count) {
    count = std::clamp<std::size_t>(tile_bytes / (columns * element), 1, rows - done);
    const std::size_t wanted = count * element;
    const std::uint64_t start = array.offset + first_column * column_size + (first_row + done) * element;
    const bool in_one_call = column_size - wanted <= bytes_per_call;
    const std::size_t pitch = in_one_call ? column_size : wanted + column_padding;
    tile.resize(std::max(tile.size(), columns * pitch));
    if (in_one_call) {
      array.read_at({tile.data(), (columns - 1) * pitch + wanted}, start);
    } else {
      for (std::size_t i = 0; i < columns; ++i)
        array.read_at({&tile[i * pitch], wanted}, start + i * column_size);
    }
    with_size(element, [=, from = tile.data(), to = &buffer[done * row_size]](auto size) {
      for (std::size_t row = 0; row < count; ++row) {
        for (std::size_t i = 0; i < columns; ++i)
          std::memcpy(to + row * row_size + places[i], from + i * pitch + row * size, size);
      }
    });
  }
}

/// Rows that are read together. The threads that need any of them share the work.
class Band {
 public:
  Band(const FortranArray& array, std::uint64_t first_row, Bytes rows, std::shared_ptr<Buffer> owner = {})
      : array_(array),
        first_row_(first_row),
        rows_(rows),
        owner_(std::move(owner)),
        parts_(divide_up(array.row.elements(), tile_columns)) {}

  ConstBytes read() {
    if (is_whole_) return rows_;
    std::vector<std::byte> tile;
    const auto read_part = [&](std::size_t part) {
      parts_[part].run([&] { read_columns(array_, part * tile_columns, first_row_, rows_, tile); });
    };
    for (std::size_t part = next_part_++; part < parts_.size(); part = next_part_++) read_part(part);
    for (std::size_t part = 0; part < parts_.size(); ++part) read_part(part);
    is_whole_ = true;
    return rows_;
  }

 private:
  const FortranArray& array_;
  std::uint64_t first_row_;
  Bytes rows_;
  std::shared_ptr<Buffer> owner_;
  std::vector<Once> parts_;
  std::atomic<std::size_t> next_part_ = 0;
  std::atomic<bool> is_whole_ = false;
};

class FortranRows final : public InputBytes {
 public:
  FortranRows(FortranArray array, std::uint64_t first_row, std::uint64_t end_row, std::size_t band_bytes)
      : array_(std::move(array)),
        row_size_(array_.row.size()),
        band_rows_(std::min(
            {band_bytes / row_size_, bytes_per_call / array_.row.element_size(), end_row - first_row})),
        next_(first_row),
        end_(end_row) {}

  ByteClaim claim(Bytes buffer, std::size_t /*least*/) override {
    const Bytes place = buffer.first(std::min(buffer.size() / row_size_, end_ - next_) * row_size_);
    const std::size_t rows = place.size() / row_size_;
    if (rows == 0) return {};
    if (!band_ && rows >= band_rows_) {
      next_ += rows;
      return {place.size(), [this, place, first = next_ - rows] { Band(array_, first, place).read(); }};
    }
    std::vector<Piece> pieces;
    for (Bytes rest = place; !rest.empty(); rest = rest.subspan(pieces.back().place.size()))
      pieces.push_back(take_from_band(rest));
    return {place.size(), [pieces = std::move(pieces)]() mutable {
              for (const Piece& piece : std::exchange(pieces, {}))
                copy_bytes(piece.band->read().subspan(piece.offset, piece.place.size()), piece.place.data());
            }};
  }

  bool at_end() override { return next_ == end_; }

 private:
  struct Piece {
    std::shared_ptr<Band> band;
    std::size_t offset;
    Bytes place;
  };

  Piece take_from_band(Bytes room) {
    if (!band_) {
      band_first_ = next_;
      band_end_ = std::min(next_ + band_rows_, end_);
      auto memory = buffers_.borrow([&] { return std::make_unique<Buffer>(band_rows_ * row_size_); });
      const Bytes rows = memory->bytes().first((band_end_ - next_) * row_size_);
      band_ = std::make_shared<Band>(array_, next_, rows, std::move(memory));
    }
    const std::size_t rows = std::min(room.size() / row_size_, band_end_ - next_);
    Piece piece{band_, (next_ - band_first_) * row_size_, room.first(rows * row_size_)};
    next_ += rows;
    if (next_ == band_end_) band_.reset();
    return piece;
  }

  const FortranArray array_;
  const std::size_t row_size_;
  const std::size_t band_rows_;
  std::uint64_t next_;
  const std::uint64_t end_;
  Pool<Buffer> buffers_;
  std::shared_ptr<Band> band_;  // The one that holds next_, if any.
  std::uint64_t band_first_ = 0;
  std::uint64_t band_end_ = 0;
};

}  // namespace

std::unique_ptr<InputBytes> open_fortran_rows(FortranArray array, std::uint64_t first_row,
                                              std::uint64_t end_row, std::size_t band_bytes) {
  return std::make_unique<FortranRows>(std::move(array), first_row, end_row, band_bytes);
}

}  // namespace vastsort
