// At a given length a CRC is affine: it is that of zeros, changed by each byte independently of the others.
// How a byte changes it depends only on its distance from the end. So a word costs one look-up for each byte,
// with no chain between them, and zeros can be put in front of a record to fill its first word.

#include "ops/checksum/crc_sum.hpp"

#include <libdeflate.h>

#include <array>
#include <climits>

#include "record/record_copy.hpp"
#include "record/value.hpp"

namespace vastsort {
namespace {

constexpr std::size_t crc_word_size = sizeof(std::uint64_t);

/// Above these sizes, carry-less multiplication in the library repays the call. It is slower when sizes vary.
constexpr std::size_t longest_tabled_record = crc_word_size;
constexpr std::size_t longest_tabled_row = 256;

class CrcTables {
 public:
  CrcTables() {
    std::array<unsigned char, longest_tabled_row> probe{};
    for (std::size_t size = 0; size < of_zeros_.size(); ++size)
      of_zeros_[size] = libdeflate_crc32(0, probe.data(), size);
    for (std::size_t at = 0; at < crc_word_size; probe[at++] = 0) {
      for (unsigned bit = 1; bit <= UCHAR_MAX; bit *= 2) {
        probe[at] = bit;
        const std::uint32_t change =
            libdeflate_crc32(0, probe.data(), crc_word_size) ^ of_zeros_[crc_word_size];
        for (unsigned lower = 0; lower < bit; ++lower)
          changes_[at][bit + lower] = changes_[at][lower] ^ change;
      }
    }
  }

  /// For a record of one word at most. `size` should be a constant.
  template <class Size>
  std::uint32_t of_short_record(const std::byte* record, Size size) const {
    std::uint32_t crc = of_zeros_[size];
    for (std::size_t at = 0; at < size; ++at) {
      crc ^= changes_[crc_word_size - size + at][std::to_integer<unsigned>(record[at])];
    }
    return crc;
  }

  /// It reads into the slack after the row, which must not be empty.
  [[gnu::always_inline]] std::uint32_t of_row(ConstBytes row) const {
    const std::size_t first_size = (row.size() - 1) % crc_word_size + 1;
    std::uint32_t change = change_by(load_u64(row.data()) << CHAR_BIT * (crc_word_size - first_size));
    for (std::size_t at = first_size; at < row.size(); at += crc_word_size) {
      change = change_by(load_u64(&row[at]) ^ change);
    }
    return of_zeros_[row.size()] ^ change;
  }

 private:
  [[gnu::always_inline]] std::uint32_t change_by(std::uint64_t word) const {
    std::uint32_t change = 0;
#pragma GCC unroll 8
    for (std::size_t at = 0; at < crc_word_size; ++at)
      change ^= changes_[at][word >> CHAR_BIT * at & UCHAR_MAX];
    return change;
  }

  std::array<std::uint32_t, longest_tabled_row + 1> of_zeros_{};                   // By their number.
  std::array<std::array<std::uint32_t, UCHAR_MAX + 1>, crc_word_size> changes_{};  // By place and value.
};

std::uint64_t sum_of_short_records(const CrcTables& tables, const Records& records) {
  std::uint64_t sum = 0;
  with_size(records.stride(), [&, first = records.data(), count = records.count()](auto size) {
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < count; ++i) {
      std::uint32_t crc = tables.of_short_record(first + i * size, size);
      asm("" : "+r"(crc));  // Stops the vectoriser, whose emulated gathers are slower than plain loads.
      total += crc;
    }
    sum = total;
  });
  return sum;
}

}  // namespace

std::uint64_t crc_sum_of(const Records& records) {
  static const CrcTables tables;
  const bool are_rows = records.stride() == 0;
  if (!are_rows && records.stride() <= longest_tabled_record) return sum_of_short_records(tables, records);
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < records.count(); ++i) {
    const ConstBytes record = records[i];
    const bool is_tabled = are_rows && record.size() <= longest_tabled_row;
    sum += is_tabled ? tables.of_row(record) : libdeflate_crc32(0, record.data(), record.size());
  }
  return sum;
}

}  // namespace vastsort
