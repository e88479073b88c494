// Key encoding over many records at once, compiled for each instruction set and picked at run time.
#pragma once

#include <cstring>
#include <span>

#include "record/key_order.hpp"

namespace vastsort {

/// As many words as stay in the first-level cache beside their records.
inline constexpr std::size_t word_batch = 512;

[[gnu::always_inline]] inline bool is_float(KeyAtom atom) {
  return atom.kind == ATOM_FLOAT || atom.kind == ATOM_BFLOAT;
}

/// The atom's bytes as a little-endian integer. Reads no byte outside the atom.
[[gnu::always_inline]] inline KeyBits load_own_bytes(KeyAtom atom, const std::byte* record) {
  const auto load = [&]<class Part>(Part part, unsigned at) {
    std::memcpy(&part, record + atom.offset + at, sizeof part);
    return KeyBits{part} << 8 * at;
  };
  if (atom.size == 8) return load(std::uint64_t{}, 0);
  if (atom.size >= 4) return load(std::uint32_t{}, 0) | load(std::uint32_t{}, atom.size - 4U);
  if (atom.size >= 2) return load(std::uint16_t{}, 0) | load(std::uint16_t{}, atom.size - 2U);
  return load(std::uint8_t{}, 0);
}

/// What encode_atom takes.
[[gnu::always_inline]] inline KeyBits load_atom(KeyAtom atom, const std::byte* record) {
  const KeyBits stored = load_own_bytes(atom, record);
  if (!atom_has_partner(atom)) [[likely]]
    return stored;
  atom.offset = atom_partner_offset(atom);
  return atom_beside(atom, stored, load_own_bytes(atom, record));
}

[[gnu::always_inline]] inline Word append_code(Word word, KeyAtom atom, KeyBits code) {
  return word << (8 * atom_code_size(atom) - 1) << 1 | code;  // A shift by 64 would be undefined.
}

void encode_words(std::span<const KeyAtom> atoms, const std::byte* records, std::size_t record_size,
                  std::size_t count, Word* words);

/// For bare keys. Records of up to four bytes become 32-bit words, others 64-bit ones.
/// Returns false if decoding would not give every record back.
bool encode_bare(const KeyOrder& order, const std::byte* records, std::size_t count, void* words);

/// The inverse of encode_bare. `words` and `records` must not overlap.
void decode_bare(const KeyOrder& order, const void* words, std::size_t count, std::byte* records);

// The next two take up to a batch of records that are each one atom of 4 or 8 bytes.

bool lone_atoms_rise(KeyAtom atom, const std::byte* records, std::size_t count, bool strictly);

/// The floats that can tie with others whose bits differ.
struct FloatTies {
  std::size_t zeros = 0;    // Positive ones.
  std::size_t nans = 0;     // Those that decode_atom gives.
  std::size_t unusual = 0;  // Negative zeros and all other NaNs.
};

FloatTies count_float_ties(KeyAtom atom, const std::byte* records, std::size_t count);

}  // namespace vastsort
