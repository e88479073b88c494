// Checks of results that stay on the device. Each kernel counts what is right, and not what is wrong, so that
// a check that does not run cannot pass.

// Adds each work-item's `count` values to `totals`. `sums` has as many slots.
INLINE void add_up(const uint* values, uint count, local uint* sums, global uint* totals) {
  for (uint i = local_id(); i < count; i += GROUP) sums[i] = 0;
  sync_group();
  EACH (i, count) atomic_add(sums + i, values[i]);
  sync_group();
  for (uint i = local_id(); i < count; i += GROUP) atomic_add(totals + i, sums[i]);
}

// Entry `at` of an array of positions of `bytes` bytes each. Those of no bytes are 0, 1, 2 and so on.
INLINE ulong position_at(global const uint* positions, uint bytes, ulong at) {
  return bytes == 0 ? at : bytes == 4 ? positions[at] : ((global const ulong*)positions)[at];
}

// Counts the bare keys that are not below the one before, and sums both halves of a hash of each.
KERNEL check_keys(global const Word* keys, uint count, global uint* totals) {
  local uint sums[3];
  uint own[3] = {0, 0, 0};
  EACH (i, ITEMS) {
    const size_t at = (get_group_id(0) * ITEMS + i) * GROUP + local_id();
    if (at >= count) continue;
    ulong hash = keys[at];
    hash = (hash ^ hash >> 31) * 0x9E3779B97F4A7C15UL;
    hash = (hash ^ hash >> 30) * 0xBF58476D1CE4E5B9UL;
    own[0] += to_word(keys[at - (at > 0)]) <= to_word(keys[at]);
    own[1] += (uint)(hash >> 32);
    own[2] += (uint)(hash ^ hash >> 27);
  }
  add_up(own, 3, sums, totals);
}

// Counts the positions that follow the one before, by key and then by position. If all do, none comes twice.
KERNEL check_positions(global const uchar* records, uint record_size, uint record_count,
                       global const KeyAtom* atoms, uint atom_count, global const uint* positions,
                       uint position_bytes, uint count, global uint* totals) {
  local uint sums[1];
  const size_t at = min(get_global_id(0), (size_t)count - 1);
  const ulong left = position_at(positions, position_bytes, at - (at > 0));
  const ulong right = position_at(positions, position_bytes, at);
  uint is_right = get_global_id(0) < count && left < record_count && right < record_count;
  if (is_right && at > 0) {
    KeyBits left_code = 0, right_code = 0;
    uint atom = 0;
    for (; atom < atom_count && left_code == right_code; ++atom) {
      left_code = atom_code(atoms[atom], records + left * record_size);
      right_code = atom_code(atoms[atom], records + right * record_size);
    }
    is_right = left_code != right_code ? left_code < right_code : atom == atom_count && left < right;
  }
  add_up(&is_right, 1, sums, totals);
}

// Counts the units of `output`, of one or four bytes, that match record positions[first + i] for record i.
KERNEL check_gather(global const uchar* records, uint record_units, uint unit_bytes, uint record_count,
                    global const uint* positions, uint position_bytes, uint first, global const uchar* output,
                    ulong output_units, global uint* totals) {
  local uint sums[1];
  const ulong start = (ulong)get_group_id(0) * GROUP * ITEMS;
  const ulong first_record = start / record_units;
  const uint skip = start - first_record * record_units;
  uint matches = 0;
  EACH (i, ITEMS) {
    const uint own = i * GROUP + local_id();
    if (start + own >= output_units) continue;
    const ulong record =
        position_at(positions, position_bytes, first + first_record + (skip + own) / record_units);
    if (record >= record_count) continue;
    const ulong source = record * record_units + (skip + own) % record_units;
    matches += unit_bytes == 1
                   ? records[source] == output[start + own]
                   : ((global const uint*)records)[source] == ((global const uint*)output)[start + own];
  }
  add_up(&matches, 1, sums, totals);
}
