// Between records of any layout and the words and indices that stand for them.

KERNEL first_words(global const uchar* records, uint record_size, uint count, global const KeyAtom* atoms,
                   uint position, uint bytes, global Word* words, global uint* indices) {
  const size_t at = get_global_id(0);
  if (at >= count) return;
  words[at] = key_bytes(atoms, position, bytes, records + at * record_size);
  indices[at] = at;
}

// The first place that holds the same word as `at`. Gallops, since most ties are short.
INLINE uint tie_start(global const Word* words, uint at) {
  const Word word = words[at];
  ulong step = 1;
  for (; step <= at && words[at - step] == word; step *= 2) at -= step;
  for (step /= 2; step > 0; step /= 2) {
    if (step <= at && words[at - step] == word) at -= step;
  }
  return at;
}

// From sorted words, makes words that keep their order and break ties by the next key bytes.
KERNEL next_words(global const uchar* records, uint record_size, uint count, global const KeyAtom* atoms,
                  uint position, uint bytes, global const Word* words, global const uint* indices,
                  global Word* new_words) {
  const size_t at = get_global_id(0);
  if (at >= count) return;
  const uint start = tie_start(words, at);
  Word word = (Word)start << 8 * bytes;
  if (start < at || (at + 1 < count && words[at + 1] == words[at])) {
    word |= key_bytes(atoms, position, bytes, records + (size_t)indices[at] * record_size);
  }
  new_words[at] = word;
}

// Lowers `found` to the first key position within atoms [first_atom, end_atom) at which tied neighbours
// differ. Before the first sort, all records are tied. `ways` work-items share a pair, for long keys.
KERNEL first_difference(global const uchar* records, uint record_size, uint count,
                        global const KeyAtom* atoms, uint first_atom, uint end_atom, uint ways, uint sorted,
                        global const Word* words, global const uint* indices, global uint* found) {
  local uint group_found;
  if (local_id() == 0) group_found = UINT_MAX;
  sync_group();
  uint position = UINT_MAX;
  const size_t stride = get_global_size(0) / ways;
  for (size_t at = get_global_id(0) / ways + 1; at < count; at += stride) {
    if (sorted && words[at - 1] != words[at]) continue;
    global const uchar* left = records + (sorted ? indices[at - 1] : at - 1) * record_size;
    global const uchar* right = records + (sorted ? indices[at] : at) * record_size;
    for (uint i = first_atom + local_id() % ways; i < end_atom && 8 * i < position; i += ways) {
      const KeyBits difference = atom_code(atoms[i], left) ^ atom_code(atoms[i], right);
      if (difference == 0) continue;
      position = min(position, 8 * i + atom_code_size(atoms[i]) - 8 + (uint)clz(difference) / 8);
    }
    if (position == 8 * first_atom) break;
  }
  atomic_min(&group_found, position);
  sync_group();
  if (local_id() == 0) atomic_min(found, group_found);
}

// Output record i becomes record indices[i]. Whatever the record size, neighbouring work-items write
// neighbouring 32-bit units.
KERNEL gather(global const uchar* restrict records, uint record_size, global const uint* restrict indices,
              ulong output_size, global uchar* restrict output) {
  const ulong start = (ulong)get_group_id(0) * GROUP * ITEMS * 4;
  const uint size = min(output_size - start, (ulong)GROUP * ITEMS * 4);
  const ulong first_record = start / record_size;
  const uint skip = start - first_record * record_size;
  indices += first_record;
  output += start;
  if (record_size % 4 == 0) {
    uint units[ITEMS];
    EACH (i, ITEMS) {
      const uint at = skip + min(4 * (i * GROUP + local_id()), size - 4);
      const ulong source = (ulong)indices[at / record_size] * record_size + at % record_size;
      units[i] = *(global const uint*)(records + source);
    }
    EACH (i, ITEMS) {
      if (4 * (i * GROUP + local_id()) < size) ((global uint*)output)[i * GROUP + local_id()] = units[i];
    }
    return;
  }
  for (uint at = 4 * local_id(); at < size; at += 4 * GROUP) {
    uint record = (skip + at) / record_size, offset = (skip + at) % record_size;
    const uint bytes = min(4U, size - at);
    uint unit = 0;
    for (uint i = 0; i < bytes; ++i) {
      unit |= (uint)records[(ulong)indices[record] * record_size + offset] << 8 * i;
      if (++offset == record_size) offset = 0, ++record;
    }
    if (bytes == 4) *(global uint*)(output + at) = unit;
    for (uint i = 0; i < bytes % 4; ++i) output[at + i] = unit >> 8 * i;
  }
}

KERNEL widen_indices(global const uint* indices, uint count, global ulong* wide) {
  const size_t at = get_global_id(0);
  if (at < count) wide[at] = indices[at];
}

// Lowers `found` to the first place whose index is not below `limit`.
KERNEL narrow_indices(global const ulong* wide, uint count, uint limit, global uint* indices,
                      global uint* found) {
  const size_t at = get_global_id(0);
  if (at >= count) return;
  indices[at] = wide[at];
  if (wide[at] >= limit) atomic_min(found, (uint)at);
}

// Adds records to the bins of their first word, of `bytes` bytes. A bin is a low and a high 32-bit half,
// since 64-bit atomics are optional. The first LOCAL_BINS bins are counted in local memory first.
INLINE void add_to_bin(global uint* bins, uint bin, uint count) {
  if (atomic_add(bins + 2 * (size_t)bin, count) > UINT_MAX - count) atomic_inc(bins + 2 * (size_t)bin + 1);
}

KERNEL histogram(global const uchar* records, uint record_size, uint count, global const KeyAtom* atoms,
                 uint bytes, global const ulong* boundaries, uint boundary_count, global uint* bins) {
  local uint counts[LOCAL_BINS];
  for (uint bin = local_id(); bin < LOCAL_BINS; bin += GROUP) counts[bin] = 0;
  sync_group();
  for (size_t at = get_global_id(0); at < count; at += get_global_size(0)) {
    const ulong word = key_bytes(atoms, 0, bytes, records + at * record_size);
    uint bin = 0;
    for (uint left = boundary_count; left > 0; left /= 2) {
      if (boundaries[bin + left / 2] <= word) bin += left / 2 + 1, --left;
    }
    if (bin < LOCAL_BINS) atomic_add(counts + bin, 1U);
    if (bin >= LOCAL_BINS) add_to_bin(bins, bin, 1);
  }
  sync_group();
  for (uint bin = local_id(); bin < LOCAL_BINS; bin += GROUP) {
    if (counts[bin] > 0) add_to_bin(bins, bin, counts[bin]);
  }
}
