// The loop that puts a key in front of each row. See StringLayout.
#pragma once

#include "format/text_format.hpp"
#include "record/record_buffer.hpp"
#include "record/record_copy.hpp"

namespace vastsort {

/// A RowError, and the row that it is about.
struct BadRow : RowError {
  BadRow(const RowError& error, std::size_t row) : RowError(error), row(row) {}
  std::size_t row;
};

struct RowsToKey {
  Records rows;
  bool then_by_row;
  std::optional<std::uint64_t> first_position;  // If set, each row's position is the payload in its place.
};

/// `append_key(number, row, bytes)` appends the key of one of the rows. Throws BadRow.
template <class AppendKey>
void append_keyed_records(const RowsToKey& given, RecordBuffer& to, AppendKey append_key) {
  // Copies, since any byte that is written might otherwise have changed them.
  const auto [rows, then_by_row, first_position] = given;
  const std::span<std::uint32_t> ends = to.append_ends(rows.count());
  ByteBuilder& bytes = to.bytes();
  std::size_t i = 0;
  try {
    for (; i < rows.count(); ++i) {
      const std::string_view row = text_of(rows[i]);
      const std::size_t start = bytes.size();
      append_key(i, row, bytes);
      auto key_size = static_cast<std::uint32_t>(bytes.size() - start);
      char* end = bytes.room(row.size() + sizeof(std::uint64_t) + sizeof key_size);
      if (!first_position || then_by_row) copy_with_slack(end, row.data(), row.size());
      if (first_position) {
        // The row is not kept, so as much of it as is compared joins the key.
        const std::size_t compared = then_by_row ? row.size() - 1 : 0;
        key_size += compared;
        store_u64(reinterpret_cast<std::byte*>(end + compared), *first_position + i);
        end += compared + sizeof(std::uint64_t);
      } else {
        end += row.size();
      }
      std::memcpy(end, &key_size, sizeof key_size);
      bytes.keep_until(end + sizeof key_size);
      if (bytes.size() > UINT32_MAX) throw RowError("its keys take more than 3 GiB; give shorter keys");
      ends[i] = static_cast<std::uint32_t>(bytes.size());
    }
  } catch (const RowError& error) {
    throw BadRow(error, i);
  }
}

/// The base of a final keyer. It gets a loop of its own, since a virtual call for each row can cost as much
/// as a short row's key.
template <class Keyer>
class LoopingKeyer : public RowKeyer {
 public:
  void append_records(const RowsToKey& rows, RecordBuffer& to) final {
    append_keyed_records(
        rows, to,
        [&self = static_cast<Keyer&>(*this)](std::size_t, std::string_view row, ByteBuilder& bytes) {
          self.append_key(row, bytes);
        });
  }
};

}  // namespace vastsort
