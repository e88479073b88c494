// Keys of any layout, which kernels take at run time.
// A key is read as the bytes of its atoms' codes; a key position is 8 * atom + byte.

INLINE KeyBits stored_bits(global const uchar* bytes, uint size) {
  KeyBits stored = 0;
  for (uint i = 0; i < size; ++i) stored |= (KeyBits)bytes[i] << 8 * i;
  return stored;
}

INLINE KeyBits atom_code(KeyAtom atom, global const uchar* record) {
  KeyBits stored = stored_bits(record + atom.offset, atom.size);
  if (atom_has_partner(atom)) {
    stored = atom_beside(atom, stored, stored_bits(record + atom_partner_offset(atom), atom.size));
  }
  return encode_atom(atom, stored);
}

// `bytes` key bytes from `position` on, as one number. They must exist.
INLINE ulong key_bytes(global const KeyAtom* atoms, uint position, uint bytes, global const uchar* record) {
  ulong word = 0;
  for (uint skip = position % 8, at = position / 8; bytes > 0; skip = 0, ++at) {
    const uint left = atom_code_size(atoms[at]) - skip;
    const uint take = min(left, bytes);
    const ulong part = atom_code(atoms[at], record) >> 8 * (left - take) & ~0UL >> (64 - 8 * take);
    word = word << (8 * take & 63) | part;
    bytes -= take;
  }
  return word;
}
