#include "format/keyed_rows.hpp"

#include "format/text_words.hpp"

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

void KeyedRows::append_records(const Records& rows, std::uint64_t first_position, RecordBuffer& to) const {
  assert(layout_.has_key);
  const RowsToKey given{rows, order_.then_by_row, indexed_ ? std::optional(first_position) : std::nullopt};
  if (order_.has_keys && !shuffle_) {
    return keyers_.borrow([&] { return format_->make_keyer(); })->append_records(given, to);
  }
  append_keyed_records(given, to, [&](std::size_t number, std::string_view /*row*/, ByteBuilder& bytes) {
    if (!shuffle_) return;
    char* const key = bytes.room(sizeof(std::uint64_t));
    store_big_endian((*shuffle_)(first_position + number), key);
    bytes.keep_until(key + sizeof(std::uint64_t));
  });
}

}  // namespace vastsort
