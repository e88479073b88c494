// Turns keys into unsigned integers of the same order. Compiled both as C++ and as OpenCL C.
#ifndef VASTSORT_KEY_ENCODING_H
#define VASTSORT_KEY_ENCODING_H

#ifdef __OPENCL_VERSION__
typedef ulong KeyBits;
typedef ulong CodeBits;
#define KEY_FUNCTION static inline
#define CODE_FUNCTION static inline
#else
#include <concepts>
#include <cstdint>
#define KEY_FUNCTION [[gnu::always_inline]] inline
// On the host, a narrow atom can be given in a narrow type, and so fill fewer bits of a vector.
#define CODE_FUNCTION                        \
  template <std::unsigned_integral CodeBits> \
  KEY_FUNCTION
namespace vastsort {
using KeyBits = std::uint64_t;
#endif

enum AtomKind {
  ATOM_UNSIGNED,
  ATOM_SIGNED,
  ATOM_FLOAT,   // IEEE 754, of 2, 4 or 8 bytes.
  ATOM_BFLOAT,  // The top half of an IEEE single.
  ATOM_TIME,    // Signed, but the lowest value is NaT and comes last.
  // The rest lose too much to be decoded into a record.
  ATOM_NAN_FLAG,  // Whether an IEEE float is NaN: complex numbers order by that first.
  ATOM_BOOLEAN,   // Any byte but zero is true.
  ATOM_REAL,      // An IEEE float that counts as NaN if the one after it is.
  ATOM_IMAGINARY  // The same, for the one before it.
};

// One to eight bytes of a record. Any key is a sequence of atoms, most significant first.
typedef struct {
  unsigned int offset;
  unsigned char size;
  unsigned char kind;
  unsigned char big_endian;
  unsigned char descending;
} KeyAtom;

// The width of the atom's code, in bytes.
KEY_FUNCTION unsigned int atom_code_size(KeyAtom atom) {
  return atom.kind == ATOM_NAN_FLAG ? 1 : atom.size;
}

KEY_FUNCTION KeyBits atom_mask(KeyAtom atom) {
  return ~(KeyBits)0 >> (64 - 8 * atom.size);
}

KEY_FUNCTION KeyBits atom_sign(KeyAtom atom) {
  return (KeyBits)1 << (8 * atom.size - 1);
}

KEY_FUNCTION KeyBits atom_infinity(KeyAtom atom) {
  if (atom.kind == ATOM_BFLOAT) return 0x7F80;
  return atom.size == 2 ? 0x7C00 : atom.size == 4 ? 0x7F800000 : (KeyBits)0x7FF << 52;
}

// Converts between the atom's bytes, read as a little-endian integer, and its value. Its own inverse.
KEY_FUNCTION KeyBits atom_swap(KeyAtom atom, KeyBits bits) {
  if (!atom.big_endian) return bits;
  bits = bits << 32 | bits >> 32;
  bits = (bits & 0x0000FFFF0000FFFFUL) << 16 | (bits >> 16 & 0x0000FFFF0000FFFFUL);
  bits = (bits & 0x00FF00FF00FF00FFUL) << 8 | (bits >> 8 & 0x00FF00FF00FF00FFUL);
  return bits >> (64 - 8 * atom.size);
}

KEY_FUNCTION bool atom_has_partner(KeyAtom atom) {
  return atom.kind == ATOM_REAL || atom.kind == ATOM_IMAGINARY;
}

KEY_FUNCTION unsigned int atom_partner_offset(KeyAtom atom) {
  return atom.kind == ATOM_REAL ? atom.offset + atom.size : atom.offset - atom.size;
}

// The stored bytes that stand for an atom with a partner.
KEY_FUNCTION KeyBits atom_beside(KeyAtom atom, KeyBits stored, KeyBits partner) {
  return (atom_swap(atom, partner) & (atom_sign(atom) - 1)) > atom_infinity(atom) ? partner : stored;
}

// `stored` is the atom's bytes, read as a little-endian integer. Both zeros share a code, as do all NaNs.
CODE_FUNCTION CodeBits encode_atom(KeyAtom atom, CodeBits stored) {
  const CodeBits bits = atom_swap(atom, stored);
  const CodeBits mask = atom_mask(atom);
  const CodeBits sign = atom_sign(atom);
  const CodeBits flip = atom.descending ? mask : 0;
  if (atom.kind == ATOM_UNSIGNED) return bits ^ flip;
  if (atom.kind == ATOM_SIGNED) return bits ^ sign ^ flip;
  if (atom.kind == ATOM_BOOLEAN) return (bits != 0 ? 1 : 0) ^ flip;
  if (atom.kind == ATOM_TIME) return atom.descending ? bits ^ sign ^ flip : ((bits ^ sign) - 1) & mask;
  const CodeBits infinity = atom_infinity(atom);
  const CodeBits magnitude = bits & (sign - 1);
  if (atom.kind == ATOM_NAN_FLAG) return magnitude > infinity ? 1 : 0;
  const CodeBits code = bits & sign ? sign - magnitude : sign + magnitude;
  return magnitude > infinity ? mask : code ^ flip;
}

// The inverse of encode_atom, except that any zero comes back as +0 and any NaN as the positive quiet one.
// Not for ATOM_NAN_FLAG.
CODE_FUNCTION CodeBits decode_atom(KeyAtom atom, CodeBits code) {
  const CodeBits mask = atom_mask(atom);
  const CodeBits sign = atom_sign(atom);
  const CodeBits rising = atom.descending ? code ^ mask : code;
  if (atom.kind == ATOM_UNSIGNED || atom.kind == ATOM_BOOLEAN) return atom_swap(atom, rising);
  if (atom.kind == ATOM_SIGNED) return atom_swap(atom, rising ^ sign);
  if (atom.kind == ATOM_TIME) return atom_swap(atom, (atom.descending ? rising : (rising + 1) & mask) ^ sign);
  const CodeBits quiet_nan = atom_infinity(atom) | atom_infinity(atom) >> 1;
  const CodeBits bits = rising & sign ? rising - sign : (sign - rising) | sign;
  return atom_swap(atom, code == mask ? quiet_nan : bits);
}

#ifndef __OPENCL_VERSION__
}  // namespace vastsort
#endif
#endif
