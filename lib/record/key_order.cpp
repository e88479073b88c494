#include "record/key_order.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "record/atom_loops.hpp"
#include "record/word_loops.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

static_assert(std::endian::native == std::endian::little, "atoms are loaded as little-endian integers");

class AtomList {
 public:
  void add_value(std::uint32_t offset, const Key& key) {
    const Type type = key.type;
    const bool big = type.big_endian;
    const auto add = [&](AtomKind kind, std::uint32_t skip, std::uint32_t size, bool big_endian) {
      append({offset + skip, static_cast<unsigned char>(size), static_cast<unsigned char>(kind),
              big_endian || size == 1, key.descending});
    };
    switch (type.kind) {
      case Kind::boolean:
        return add(ATOM_BOOLEAN, 0, 1, big);
      case Kind::unsigned_integer:
      case Kind::signed_integer: {
        const AtomKind top = type.kind == Kind::signed_integer ? ATOM_SIGNED : ATOM_UNSIGNED;
        if (type.size <= 8) return add(top, 0, type.size, big);
        add(top, big ? 0 : 8, 8, big);
        return add(ATOM_UNSIGNED, big ? 8 : 0, 8, big);
      }
      case Kind::floating:
        return add(ATOM_FLOAT, 0, type.size, big);
      case Kind::bfloat:
        return add(ATOM_BFLOAT, 0, type.size, big);
      case Kind::time:
        return add(ATOM_TIME, 0, type.size, big);
      case Kind::complex:
        if (key.merges_nans) {
          add(ATOM_REAL, 0, type.size / 2, big);
          return add(ATOM_IMAGINARY, type.size / 2, type.size / 2, big);
        }
        for (const AtomKind kind : {ATOM_NAN_FLAG, ATOM_FLOAT}) {
          add(kind, 0, type.size / 2, big);
          add(kind, type.size / 2, type.size / 2, big);
        }
        return;
      case Kind::unicode:
        for (std::uint32_t at = 0; at < type.size; at += 4) add(ATOM_UNSIGNED, at, 4, big);
        return;
      case Kind::bytes:
      case Kind::characters:
        for (std::uint32_t at = 0; at < type.size; at += 8) {
          add(ATOM_UNSIGNED, at, std::min(8U, type.size - at), true);
        }
        return;
      case Kind::long_double:
        fail(
            "the long double at offset {} cannot be a key, as its format differs between platforms; "
            "save it as float64, or name other keys with -k",
            offset);
    }
  }

  std::vector<KeyAtom> take() { return std::move(atoms_); }

 private:
  /// Big-endian unsigned neighbours join, so that a row of bytes costs one load a word.
  void append(KeyAtom atom) {
    const auto joins = [](KeyAtom one) { return one.kind == ATOM_UNSIGNED && one.big_endian; };
    if (!atoms_.empty()) {
      KeyAtom& last = atoms_.back();
      if (joins(last) && joins(atom) && last.descending == atom.descending &&
          last.offset + last.size == atom.offset && last.size + atom.size <= 8) {
        last.size += atom.size;
        return;
      }
    }
    atoms_.push_back(atom);
  }

  std::vector<KeyAtom> atoms_;
};

bool tile_the_record(std::span<const KeyAtom> atoms, std::size_t record_size) {
  if (record_size > sizeof(Word)) return false;
  unsigned covered = 0;
  for (const KeyAtom atom : atoms) {
    const unsigned bytes = ((1U << atom.size) - 1) << atom.offset;
    if (atom.kind >= ATOM_NAN_FLAG || (covered & bytes) != 0) return false;
    covered |= bytes;
  }
  return covered == (1U << record_size) - 1;
}

/// The first that is no integer, or does not start where the one before it ends.
std::size_t first_atom_apart(std::span<const KeyAtom> atoms) {
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const bool is_integer = atoms[i].kind == ATOM_UNSIGNED || atoms[i].kind == ATOM_SIGNED;
    if (!is_integer || (i > 0 && atoms[i].offset != atoms[i - 1].offset + atoms[i - 1].size)) return i;
  }
  return atoms.size();
}

}  // namespace

struct KeyOrder::Tables {
  std::vector<KeyAtom> atoms;
  std::vector<std::uint32_t> word_starts;
};

KeyOrder::KeyOrder(std::size_t record_size, std::span<const Key> keys) : record_size_(record_size) {
  AtomList list;
  for (const Key& key : keys) {
    for (std::uint32_t i = 0; i < key.count; ++i) {
      list.add_value(key.offset + i * key.type.size, key);
    }
  }
  const auto tables = std::make_shared<Tables>(Tables{list.take(), {0}});
  tables_ = tables;
  atoms_ = tables->atoms;
  std::size_t filled = 0;
  for (std::uint32_t i = 0; i < atoms_.size(); ++i) {
    filled += atom_code_size(atoms_[i]);
    if (filled <= sizeof(Word)) continue;
    tables->word_starts.push_back(i);
    filled = atom_code_size(atoms_[i]);
  }
  tables->word_starts.push_back(static_cast<std::uint32_t>(atoms_.size()));
  word_starts_ = tables->word_starts;
  bare_ = tile_the_record(atoms_, record_size);

  const std::size_t adjacent_atoms = first_atom_apart(atoms_);
  while (adjacent_words_ < words() && word_starts_[adjacent_words_ + 1] <= adjacent_atoms && !atoms_.empty())
    ++adjacent_words_;
}

KeyOrder KeyOrder::widened(std::size_t record_size) const {
  KeyOrder order = *this;
  order.record_size_ = record_size;
  order.bare_ = bare_ && record_size == record_size_;
  return order;
}

bool KeyOrder::is_its_key() const {
  return bare_ && std::none_of(atoms_.begin(), atoms_.end(), [](KeyAtom atom) { return is_float(atom); });
}

bool KeyOrder::is_its_word() const {
  if (!bare_ || atoms_.size() != 1) return false;
  const KeyAtom atom = atoms_[0];
  return atom.kind == ATOM_UNSIGNED && !atom.big_endian && !atom.descending &&
         (atom.size == sizeof(std::uint32_t) || atom.size == sizeof(Word));
}

Word KeyOrder::word(const std::byte* record, std::size_t word) const {
  Word result = 0;
  for (const KeyAtom atom : atoms_of(word)) {
    result = append_code(result, atom, encode_atom(atom, load_atom(atom, record)));
  }
  return result;
}

int KeyOrder::compare(const std::byte* left, const std::byte* right, std::size_t first_word) const {
  for (const KeyAtom atom : atoms().subspan(word_starts_[first_word])) {
    const KeyBits left_bits = load_atom(atom, left);
    const KeyBits right_bits = load_atom(atom, right);
    if (left_bits == right_bits) continue;
    const KeyBits left_code = encode_atom(atom, left_bits);
    const KeyBits right_code = encode_atom(atom, right_bits);
    if (left_code != right_code) return left_code < right_code ? -1 : 1;
  }
  return 0;
}

void KeyOrder::extract(std::size_t word, const std::byte* records, std::size_t count, Word* words) const {
  encode_words(atoms_of(word), records, record_size_, count, words);
}

std::size_t KeyOrder::end_of_same_words(const std::byte* record, const std::byte* model,
                                        std::size_t first_word, std::size_t end_word) const {
  end_word = std::min(end_word, adjacent_words_);
  if (end_word <= first_word) return first_word;
  const auto end_of = [&](std::size_t word) {
    const KeyAtom last = atoms_of(word).back();
    return std::size_t{last.offset} + last.size;
  };
  const std::size_t start = atoms_of(first_word).front().offset;
  const std::size_t end = end_of(end_word - 1);
  if (std::memcmp(record + start, model + start, end - start) == 0) return end_word;
  const std::size_t differing = std::mismatch(record + start, record + end, model + start).first - record;
  return first_number_that_fails(first_word, end_word,
                                 [&](std::size_t word) { return end_of(word) <= differing; });
}

std::size_t KeyOrder::first_disorder(const std::byte* records, std::size_t count, bool strict) const {
  std::array<Word, word_batch> batch;
  const bool ties_need_a_look = strict || words() > 1;
  const bool needs_no_extraction =
      bare_ && atoms_.size() == 1 && (record_size_ == sizeof(std::uint32_t) || record_size_ == sizeof(Word));
  // Batches overlap by one record. The first is short, since unsorted data shows itself at once.
  for (std::size_t first = 0, size = 0; first + 1 < count; first += size - 1) {
    size = std::min(first == 0 ? 16 : batch.size(), count - first);
    const std::byte* start = records + first * record_size_;
    if (needs_no_extraction && lone_atoms_rise(atoms_[0], start, size, strict)) continue;
    extract(0, start, size, batch.data());
    if (words_rise(batch.data(), size, ties_need_a_look)) continue;
    for (std::size_t i = 1; i < size; ++i) {
      if (batch[i - 1] < batch[i]) continue;
      const std::byte* record = start + i * record_size_;
      const int sign = batch[i - 1] > batch[i] ? 1 : compare(record - record_size_, record, 1);
      if (sign > 0 || (strict && sign == 0)) return first + i;
    }
  }
  return count;
}

std::size_t KeyOrder::find_group_starts(const Records& sorted, std::uint32_t* starts) const {
  const std::size_t size = record_size_;
  std::array<Word, word_batch> batch;
  std::size_t groups = first_disorder(sorted, true);
  std::iota(starts, starts + groups, 0);
  for (std::size_t first = groups - 1; first + 1 < sorted.count(); first += word_batch - 1) {
    const std::size_t count = std::min(word_batch, sorted.count() - first);
    const std::byte* start = sorted.data() + first * size;
    extract(0, start, count, batch.data());
    const auto mark = [&](auto differs) {
      for (std::size_t i = 1; i < count; ++i) {
        starts[groups] = static_cast<std::uint32_t>(first + i);
        groups += differs(i) ? 1 : 0;
      }
    };
    if (words() > 1) {
      mark([&](std::size_t i) {
        return batch[i - 1] != batch[i] || compare(start + (i - 1) * size, start + i * size, 1) != 0;
      });
    } else if (batch[0] != batch[count - 1]) {
      mark([&](std::size_t i) { return batch[i - 1] != batch[i]; });
    }
  }
  return groups;
}

std::size_t KeyOrder::find_below(const Records& records, ConstBytes bound, bool ties,
                                 std::uint32_t* numbers) const {
  const Word bound_word = word(bound.data(), 0);
  std::array<Word, word_batch> batch;
  std::size_t found = 0;
  for (std::size_t first = 0; first < records.count(); first += word_batch) {
    const std::size_t count = std::min(word_batch, records.count() - first);
    extract(0, records[first].data(), count, batch.data());
    for (std::size_t i = 0; i < count; ++i) {
      if (batch[i] > bound_word) continue;
      const int sign = batch[i] < bound_word ? -1 : compare(records[first + i].data(), bound.data(), 1);
      if (sign < (ties ? 1 : 0)) numbers[found++] = static_cast<std::uint32_t>(first + i);
    }
  }
  return found;
}

}  // namespace vastsort
