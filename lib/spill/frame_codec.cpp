#include "spill/frame_codec.hpp"

#include <new>

#include "format/keyed_rows.hpp"
#include "record/record_copy.hpp"
#include "runtime/message.hpp"
#include "spill/packed_differences.hpp"
#include "stages/totals.hpp"

namespace vastsort {
namespace {

Bytes fresh_room(ByteBuilder& builder, std::size_t bytes) {
  builder.clear();
  return builder.room_as_bytes(bytes);
}

void transpose(ConstBytes from, std::size_t columns, std::byte* to) {
  const std::size_t rows = from.size() / columns;
  if (rows < columns) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column)
        to[column * rows + row] = from[row * columns + column];
    }
    return;
  }
  // The long loop goes inside.
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t row = 0; row < rows; ++row) to[column * rows + row] = from[row * columns + column];
  }
}

template <class Unsigned>
void complement_words(ConstBytes from, std::byte* to) {
  for (std::size_t at = 0; at < from.size(); at += sizeof(Unsigned)) {
    const Unsigned word = ~load_word<Unsigned>(from.data() + at);
    std::memcpy(to + at, &word, sizeof word);
  }
}

// Counts are stored seven bits to a byte, low bits first, as most are small.
constexpr unsigned count_bits_per_byte = 7;
constexpr unsigned count_goes_on = 1 << count_bits_per_byte;

void append_count(std::uint64_t count, ByteBuilder& to) {
  for (; count >= count_goes_on; count >>= count_bits_per_byte)
    to.push_back(static_cast<char>(count | count_goes_on));
  to.push_back(static_cast<char>(count));
}

std::uint64_t take_count(const std::byte*& next) {
  std::uint64_t count = 0;
  for (unsigned shift = 0;; shift += count_bits_per_byte) {
    const auto byte = std::to_integer<std::uint64_t>(*next++);
    count |= byte % count_goes_on << shift;
    if (byte < count_goes_on) return count;
  }
}

Records unpack_sized(ConstBytes packed, std::size_t count, RecordBuffer& to) {
  const std::size_t ends_size = count * sizeof(std::uint32_t);
  to.bytes().append(text_of(packed.first(packed.size() - ends_size)));
  copy_bytes(packed.last(ends_size), reinterpret_cast<std::byte*>(to.append_ends(count).data()));
  return to.records();
}

bool is_word_aligned(ConstBytes bytes) {
  return reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(std::uint64_t) == 0;
}

bool groups_are_rows(const RecordForms& forms) {
  return !forms.rows->layout().has_key && !forms.counted;
}

}  // namespace

bool FrameCodec::may_shrink(const RecordForms& forms) {
  const std::size_t stride = forms.group_order->stride();
  return stride == sizeof(std::uint32_t) || stride == sizeof(std::uint64_t);
}

StoredFrame FrameCodec::pack(const Records& records) {
  assert(!records.empty() && records.stride() == stride_);
  if (stride_ == 0) return forms_.keys_follow_from_rows ? pack_rows(records) : pack_sized(records);
  if (stride_ == sizeof(std::uint32_t)) return pack_words<std::uint32_t>(records);
  if (stride_ == sizeof(std::uint64_t)) return pack_words<std::uint64_t>(records);
  return {{Packing::none}, records.bytes()};
}

/// The bits of sorted integers and floats either rise or fall, except where their sign changes.
template <class Unsigned>
StoredFrame FrameCodec::pack_words(const Records& records) {
  ConstBytes words = records.bytes();
  const bool falls = load_word<Unsigned>(records.front().data()) > load_word<Unsigned>(records.back().data());
  if (falls || !is_word_aligned(words)) {
    const Bytes copy = fresh_room(spare_, words.size());
    falls ? complement_words<Unsigned>(words, copy.data()) : copy_bytes(words, copy.data());
    words = copy;
  }
  const Bytes room = fresh_room(packed_, packed_bound<Unsigned>(records.count()));
  const std::size_t size =
      pack_differences({reinterpret_cast<const Unsigned*>(words.data()), records.count()}, room.data());
  if (size >= words.size()) return {{Packing::none}, records.bytes()};
  return {{falls ? Packing::falling : Packing::rising}, room.first(size)};
}

template <class Unsigned>
Records FrameCodec::unpack_words(const StoredFrame& stored, std::size_t count, RecordBuffer& to) {
  const Bytes words = to.append_unset(count, sizeof(Unsigned));
  unpack_differences(stored.bytes, {reinterpret_cast<Unsigned*>(words.data()), count});
  if (stored.form.packing == Packing::falling) complement_words<Unsigned>(words, words.data());
  return to.records();
}

StoredFrame FrameCodec::pack_rows(const Records& groups) {
  if (groups_are_rows(forms_)) return {{Packing::rows}, groups.bytes()};
  const StringLayout layout = static_cast<const StringOrder&>(*forms_.group_order).layout();
  // Making a long row's key again takes further copies of the row, and a short key costs next to no space.
  constexpr std::size_t bytes_per_negligible_byte = 32;
  const std::size_t overhead = groups[0].size() - layout.payload(groups[0]).size();
  if (groups.count() == 1 && overhead < groups[0].size() / bytes_per_negligible_byte)
    return pack_sized(groups);
  packed_.clear();
  if (forms_.counted) {
    for (std::size_t i = 0; i < groups.count(); ++i) append_count(count_in(forms_, groups[i]), packed_);
  }
  char* const text = packed_.room(groups.bytes().size());
  char* end = text;
  for (std::size_t i = 0; i < groups.count(); ++i) {
    const ConstBytes row = layout.payload(groups[i]);
    copy_with_slack(end, row.data(), row.size());
    end += row.size();
  }
  packed_.keep_until(end);

  // Rows that were apart in the input can run together, as one that ends in CR does with a blank one.
  rows_.clear();
  const std::span<std::uint32_t> ends = rows_.append_ends(groups.count());
  bool stay_apart = forms_.rows->format().find_rows({text, end}, ends) == groups.count();
  for (std::size_t i = 0; stay_apart && i < groups.count(); ++i) {
    stay_apart = ends[i] - (i == 0 ? 0 : ends[i - 1]) == layout.payload(groups[i]).size();
  }
  return stay_apart ? StoredFrame{{Packing::rows}, bytes_of(packed_.text())} : pack_sized(groups);
}

Records FrameCodec::frame_rows(ConstBytes text, std::size_t count, RecordBuffer& to) const {
  ByteBuilder& bytes = to.bytes();
  char* const start = bytes.room(text.size());
  if (start != text_of(text).data()) std::memcpy(start, text.data(), text.size());
  bytes.keep_until(start + text.size());
  if (forms_.rows->format().find_rows(bytes.text(), to.append_ends(count)) != count) {
    fail("internal error: the rows of a run have run together");
  }
  return to.records();
}

Records FrameCodec::unpack_rows(ConstBytes packed, std::size_t count, RecordBuffer& to) {
  if (groups_are_rows(forms_)) return frame_rows(packed, count, to);
  const std::byte* text = packed.data();
  for (std::size_t i = 0; forms_.counted && i < count; ++i) take_count(text);
  rows_.clear();
  Records records = frame_rows(packed.subspan(text - packed.data()), count, rows_);
  if (forms_.rows->layout().has_key) {
    keyed_.clear();
    RecordBuffer& keyed = forms_.counted ? keyed_ : to;
    forms_.rows->append_records(records, 0, keyed);
    records = keyed.records();
  }
  if (!forms_.counted) return records;
  append_lone_groups(forms_, records, to);
  const Records groups = to.records();
  const std::byte* counts = packed.data();
  for (std::size_t i = 0; i < count; ++i)
    set_count(forms_, RecordBuffer::editable(groups[i]), take_count(counts));
  return groups;
}

StoredFrame FrameCodec::pack_sized(const Records& groups) {
  const ConstBytes bytes = groups.bytes();
  const Bytes room = fresh_room(packed_, bytes.size() + groups.count() * sizeof(std::uint32_t));
  copy_bytes(bytes, room.data());
  for (std::size_t i = 0; i < groups.count(); ++i) {
    const std::uint32_t end = groups.offsets()[i + 1] - groups.offsets()[0];
    std::memcpy(&room[bytes.size() + i * sizeof end], &end, sizeof end);
  }
  return {{Packing::sized}, room};
}

/// Short sorted records are too short for zstd to match, but their columns of bytes are full of repeats.
bool FrameCodec::is_stored_by_column(Packing packing) const {
  constexpr std::size_t longest_stored_by_column = 32;
  return packing == Packing::none && stride_ <= longest_stored_by_column;
}

StoredFrame FrameCodec::compress(const StoredFrame& packed) {
  if (!compressor_) compressor_.reset(ZSTD_createCCtx());
  if (!compressor_) throw std::bad_alloc();
  ConstBytes plain = packed.bytes;
  if (is_stored_by_column(packed.form.packing)) {
    const Bytes columns = fresh_room(spare_, plain.size());
    transpose(plain, stride_, columns.data());
    plain = columns;
  }
  constexpr int fastest_with_entropy_coding = 1;
  const Bytes room = fresh_room(stored_, plain.size() - 1);
  const std::size_t size = ZSTD_compressCCtx(compressor_.get(), room.data(), room.size(), plain.data(),
                                             plain.size(), fastest_with_entropy_coding);
  return ZSTD_isError(size) != 0 ? packed : StoredFrame{{packed.form.packing, true}, room.first(size)};
}

ConstBytes FrameCodec::decompress(const StoredFrame& stored) {
  if (!decompressor_) decompressor_.reset(ZSTD_createDCtx());
  if (!decompressor_) throw std::bad_alloc();
  const Bytes packed =
      fresh_room(packed_, ZSTD_getFrameContentSize(stored.bytes.data(), stored.bytes.size()));
  const std::size_t size = ZSTD_decompressDCtx(decompressor_.get(), packed.data(), packed.size(),
                                               stored.bytes.data(), stored.bytes.size());
  if (size != packed.size()) fail("cannot decompress a run: {}", ZSTD_getErrorName(size));
  return packed;
}

Bytes FrameCodec::room_for(FrameForm form, std::size_t bytes, RecordBuffer& to) {
  if (!form.compressed && form.packing == Packing::none) {
    return {reinterpret_cast<std::byte*>(to.bytes().exact_room(bytes)), bytes};
  }
  if (form.compressed || form.packing != Packing::rows || forms_.counted) return fresh_room(stored_, bytes);
  // Bare rows go where they will be framed, which spares a copy of a long one.
  return fresh_room(groups_are_rows(forms_) ? to.bytes() : rows_.bytes(), bytes);
}

Records FrameCodec::decode(StoredFrame stored, std::size_t count, RecordBuffer& to) {
  if (stored.form.compressed) stored.bytes = decompress(stored);
  switch (stored.form.packing) {
    case Packing::rising:
    case Packing::falling:
      return stride_ == sizeof(std::uint32_t) ? unpack_words<std::uint32_t>(stored, count, to)
                                              : unpack_words<std::uint64_t>(stored, count, to);
    case Packing::rows:
      return unpack_rows(stored.bytes, count, to);
    case Packing::sized:
      return unpack_sized(stored.bytes, count, to);
    case Packing::none:
      break;
  }
  if (!stored.form.compressed) return {stored.bytes, stride_};
  std::byte* records = to.append_unset(count, stride_).data();
  is_stored_by_column(Packing::none) ? transpose(stored.bytes, count, records)
                                     : copy_bytes(stored.bytes, records);
  return to.records();
}

void FrameCodec::release(std::size_t usual_bytes) {
  // A builder grows by doubling.
  const std::size_t kept = 4 * usual_bytes;
  for (ByteBuilder* builder : {&packed_, &stored_, &spare_, &rows_.bytes(), &keyed_.bytes()})
    builder->release(kept);
}

}  // namespace vastsort
