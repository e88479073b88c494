#include "format/keyed_rows.hpp"

#include "format/text_words.hpp"
#include "record/record_copy.hpp"

namespace vastsort {

KeyedRows::KeyedRows(std::shared_ptr<const TextFormat> format, const RowOrder& order, bool indexed)
    : format_(std::move(format)),
      order_(order),
      indexed_(indexed),
      layout_{.has_key = order_.has_keys || indexed,
              .compares_payload = order_.then_by_row && !indexed,
              .descending = order_.descending} {}

KeyedRows::KeyedRows(std::shared_ptr<const TextFormat> format, ShuffleKeys shuffle, bool indexed)
    : KeyedRows(std::move(format),
                RowOrder{.key_bytes_per_byte = 0, .key_bytes_per_row = sizeof(std::uint64_t)}, indexed) {
  shuffle_ = shuffle;
}

std::size_t KeyedRows::bytes_for(std::size_t row_bytes, std::size_t rows) const {
  const std::size_t keys =
      order_.has_keys ? row_bytes * order_.key_bytes_per_byte + rows * order_.key_bytes_per_row : 0;
  return keys + row_bytes + rows * (layout_.trailer_size() + (indexed_ ? sizeof(std::uint64_t) : 0));
}

void KeyedRows::append_records(const Records& given_rows, std::uint64_t first_position,
                               RecordBuffer& to) const {
  assert(layout_.has_key);
  const Records rows = given_rows;
  const bool needs_keyer = order_.has_keys && !shuffle_;
  const auto keyer = needs_keyer ? keyers_.borrow([&] { return format_->make_keyer(); }) : nullptr;
  const std::span<std::uint32_t> ends = to.append_ends(rows.count());
  ByteBuilder& bytes = to.bytes();
  std::size_t i = 0;
  try {
    for (; i < rows.count(); ++i) {
      const std::string_view row = text_of(rows[i]);
      const std::size_t start = bytes.size();
      if (keyer) {
        keyer->append_key(row, bytes);
      } else if (shuffle_) {
        char* const key = bytes.room(sizeof(std::uint64_t));
        store_big_endian((*shuffle_)(first_position + i), key);
        bytes.keep_until(key + sizeof(std::uint64_t));
      }
      auto key_size = static_cast<std::uint32_t>(bytes.size() - start);
      char* end = bytes.room(row.size() + sizeof(std::uint64_t) + sizeof key_size);
      if (!indexed_ || order_.then_by_row) copy_with_slack(end, row.data(), row.size());
      if (indexed_) {
        // The row is not kept, so as much of it as is compared joins the key.
        const std::size_t compared = order_.then_by_row ? row.size() - 1 : 0;
        key_size += compared;
        store_u64(reinterpret_cast<std::byte*>(end + compared), first_position + i);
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

}  // namespace vastsort
