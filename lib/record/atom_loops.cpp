#include "record/atom_loops.hpp"

#include <algorithm>

#include "record/record_copy.hpp"

// The loops are plain C++. Highway compiles them once for each instruction set, for the vectoriser.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "record/atom_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace vastsort::HWY_NAMESPACE {

// The with_ functions call `loop` with parts of the atom as constants, so that it compiles without branches.

template <unsigned char size, class Loop>
HWY_INLINE void with_kind(KeyAtom atom, const Loop& loop) {
  const auto as = [&](unsigned char kind, unsigned char big_endian) __attribute__((always_inline)) {
    loop(KeyAtom{atom.offset, size, kind, big_endian, atom.descending});
  };
  if (atom.kind == ATOM_UNSIGNED) return atom.big_endian ? as(ATOM_UNSIGNED, 1) : as(ATOM_UNSIGNED, 0);
  if (atom.kind == ATOM_SIGNED) return atom.big_endian ? as(ATOM_SIGNED, 1) : as(ATOM_SIGNED, 0);
  if (atom.kind == ATOM_FLOAT) return atom.big_endian ? as(ATOM_FLOAT, 1) : as(ATOM_FLOAT, 0);
  as(atom.kind, atom.big_endian);
}

template <class Loop>
HWY_INLINE void with_size_and_kind(KeyAtom atom, const Loop& loop) {
  if (atom.size == 8) return with_kind<8>(atom, loop);
  if (atom.size == 4) return with_kind<4>(atom, loop);
  if (atom.size == 2) return with_kind<2>(atom, loop);
  if (atom.size == 1) return with_kind<1>(atom, loop);
  loop(atom);
}

/// For an atom of 4 or 8 bytes that is its whole record. `loop` also gets a zero of that size.
template <class Loop>
HWY_INLINE void with_lone_atom(KeyAtom atom, const Loop& loop) {
  if (atom.size == 8)
    return with_kind<8>(
        atom, [&](KeyAtom known) __attribute__((always_inline)) { loop(known, Word{}); });
  with_kind<4>(
      atom, [&](KeyAtom known) __attribute__((always_inline)) { loop(known, std::uint32_t{}); });
}

/// Returns whether decoding would give every record back, if `check` is set.
template <bool check, class Out>
HWY_INLINE bool encode(std::span<const KeyAtom> atoms, const std::byte* HWY_RESTRICT records,
                       std::size_t stride, std::size_t count, Out* HWY_RESTRICT words) {
  KeyBits changed = 0;
  const bool alone = atoms.size() == 1 && atoms[0].size == stride;
  if (!alone) std::fill_n(words, count, 0);
  for (const KeyAtom any_atom : atoms) {
    with_size_and_kind(
        any_atom, [&](KeyAtom atom) __attribute__((always_inline)) {
          Out difference = 0;
          const auto code_of = [&](const std::byte* record) __attribute__((always_inline)) {
            const auto stored = static_cast<Out>(load_atom(atom, record));
            const Out code = encode_atom(atom, stored);
            if (check && is_float(atom)) difference |= decode_atom(atom, code) ^ stored;
            return code;
          };
          if (alone) {
            atom.offset = 0;
            for (std::size_t i = 0; i < count; ++i) words[i] = code_of(records + i * atom.size);
          } else {
            for (std::size_t i = 0; i < count; ++i) {
              words[i] = static_cast<Out>(append_code(words[i], atom, code_of(records + i * stride)));
            }
          }
          changed |= difference;
        });
  }
  return changed == 0;
}

template <class In>
HWY_INLINE void decode(std::span<const KeyAtom> atoms, const In* HWY_RESTRICT words, std::size_t count,
                       std::byte* HWY_RESTRICT records, std::size_t stride) {
  std::size_t shift = 8 * stride;
  for (const KeyAtom any_atom : atoms) {
    shift -= 8 * any_atom.size;
    with_size_and_kind(
        any_atom, [&](KeyAtom atom) __attribute__((always_inline)) {
          const auto store = [&](In code, std::byte * to) __attribute__((always_inline)) {
            const In stored = decode_atom(atom, code);
            std::memcpy(to, &stored, std::min<std::size_t>(atom.size, sizeof stored));
          };
          if (atoms.size() == 1) {
            for (std::size_t i = 0; i < count; ++i) store(words[i], records + i * atom.size);
          } else {
            for (std::size_t i = 0; i < count; ++i) {
              store(static_cast<In>(words[i] >> shift & atom_mask(atom)), records + i * stride + atom.offset);
            }
          }
        });
  }
}

void EncodeWords(std::span<const KeyAtom> atoms, const std::byte* records, std::size_t record_size,
                 std::size_t count, Word* words) {
  encode<false>(atoms, records, record_size, count, words);
}

bool EncodeBare(const KeyOrder& order, const std::byte* records, std::size_t count, void* words) {
  const std::size_t size = order.record_size();
  return size <= 4 ? encode<true>(order.atoms(), records, size, count, static_cast<std::uint32_t*>(words))
                   : encode<true>(order.atoms(), records, size, count, static_cast<Word*>(words));
}

void DecodeBare(const KeyOrder& order, const void* words, std::size_t count, std::byte* records) {
  const std::size_t size = order.record_size();
  if (size <= 4) return decode(order.atoms(), static_cast<const std::uint32_t*>(words), count, records, size);
  decode(order.atoms(), static_cast<const Word*>(words), count, records, size);
}

/// Between two numbers of one sign, floats are in the order of their bits, which is quicker to check.
HWY_INLINE KeyAtom simplest_between(KeyAtom atom, const std::byte* first, const std::byte* last) {
  if (atom.kind != ATOM_FLOAT) return atom;
  const KeyBits first_bits = atom_swap(atom, load_own_bytes(atom, first));
  const KeyBits last_bits = atom_swap(atom, load_own_bytes(atom, last));
  const KeyBits sign = first_bits & atom_sign(atom);
  if (std::max(first_bits ^ sign, last_bits ^ sign) > atom_infinity(atom)) return atom;
  return {atom.offset, atom.size, ATOM_UNSIGNED, atom.big_endian, (atom.descending != 0) != (sign != 0)};
}

bool LoneAtomsRise(KeyAtom any_atom, const std::byte* records, std::size_t count, bool strictly) {
  if (count == 0) return true;
  bool rise = false;
  with_lone_atom(
      simplest_between(any_atom, records, records + (count - 1) * any_atom.size),
      [&]<class Bits>(KeyAtom atom, Bits faults) __attribute__((always_inline)) {
        const auto code = [&](std::size_t i) __attribute__((always_inline)) {
          return encode_atom(atom, load_word<Bits>(records, i));
        };
        if (strictly) {
          for (std::size_t i = 1; i < count; ++i) faults += code(i - 1) >= code(i);
        } else {
          for (std::size_t i = 1; i < count; ++i) faults += code(i - 1) > code(i);
        }
        rise = faults == 0;
      });
  return rise;
}

template <class Bits>
HWY_INLINE FloatTies count_ties(KeyAtom atom, const std::byte* records, std::size_t count) {
  // The masks are swapped to the records' byte order, which spares swapping each record.
  const auto magnitude = static_cast<Bits>(atom_swap(atom, atom_sign(atom) - 1));
  const auto exponent = static_cast<Bits>(atom_swap(atom, atom_infinity(atom)));
  const auto usual_nan = static_cast<Bits>(decode_atom(atom, atom_mask(atom)));
  Bits suspects = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Bits bits = load_word<Bits>(records, i) & exponent;
    suspects |= static_cast<Bits>(bits == 0) | static_cast<Bits>(bits == exponent);
  }
  if (suspects == 0) return {};
  Bits zeros = 0;
  Bits nans = 0;
  Bits all = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Bits stored = load_word<Bits>(records, i);
    zeros += stored == 0;
    nans += stored == usual_nan;
    const Bits is_nan = static_cast<Bits>((stored & exponent) == exponent) &
                        static_cast<Bits>((stored & magnitude) != exponent);
    all += is_nan | static_cast<Bits>((stored & magnitude) == 0);
  }
  return {zeros, nans, all - zeros - nans};
}

FloatTies CountFloatTies(KeyAtom atom, const std::byte* records, std::size_t count) {
  return atom.size == sizeof(Word) ? count_ties<Word>(atom, records, count)
                                   : count_ties<std::uint32_t>(atom, records, count);
}

}  // namespace vastsort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vastsort {

HWY_EXPORT(EncodeWords);
HWY_EXPORT(EncodeBare);
HWY_EXPORT(DecodeBare);
HWY_EXPORT(LoneAtomsRise);
HWY_EXPORT(CountFloatTies);

void encode_words(std::span<const KeyAtom> atoms, const std::byte* records, std::size_t record_size,
                  std::size_t count, Word* words) {
  HWY_DYNAMIC_DISPATCH(EncodeWords)(atoms, records, record_size, count, words);
}

bool encode_bare(const KeyOrder& order, const std::byte* records, std::size_t count, void* words) {
  return HWY_DYNAMIC_DISPATCH(EncodeBare)(order, records, count, words);
}

void decode_bare(const KeyOrder& order, const void* words, std::size_t count, std::byte* records) {
  HWY_DYNAMIC_DISPATCH(DecodeBare)(order, words, count, records);
}

bool lone_atoms_rise(KeyAtom atom, const std::byte* records, std::size_t count, bool strictly) {
  return HWY_DYNAMIC_DISPATCH(LoneAtomsRise)(atom, records, count, strictly);
}

FloatTies count_float_ties(KeyAtom atom, const std::byte* records, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(CountFloatTies)(atom, records, count);
}

}  // namespace vastsort
#endif
