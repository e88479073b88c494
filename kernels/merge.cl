// Joins the sorted leaves of a bucket that was too large for one.

// Merge path: how many of the first `rank` items of a merge come from its left run. `load` takes a place.
#define FIND_PATH(path, load, rank, left, left_count, right, right_count)                 \
  uint path = sub_sat(rank, right_count);                                                 \
  for (uint high = min(rank, left_count); path < high;) {                                 \
    const uint middle = (path + high) / 2;                                                \
    const bool too_many = precedes(load(right + rank - 1 - middle), load(left + middle)); \
    if (too_many) high = middle;                                                          \
    if (!too_many) path = middle + 1;                                                     \
  }
#define FROM_GLOBAL(place) load_item(from_words, from_indices, place)
#define FROM_LOCAL(place) load_local_item(words, indices, swizzle(place))

// One pass over the buckets of several leaves, with a group for each leaf of output. Runs of `run` items
// merge in pairs. A bucket takes part only if it is longer than `shortest`, and at most `longest`.
KERNEL bucket_merge(global const Piece* merges, uint run, uint shortest, uint longest,
                    global const Word* from_words, global const uint* from_indices, global Word* to_words,
                    global uint* to_indices) {
  local Word words[LEAF];
  local uint indices[INDEX_SLOTS(LEAF)];
  local uint paths[2];
  const Piece bucket = merges[get_group_id(0) / (longest / LEAF)];
  const uint offset = get_group_id(0) % (longest / LEAF) * LEAF;
  // An idle group merges nothing, but meets every barrier.
  const bool idle = bucket.count <= shortest || bucket.count > longest || offset >= bucket.count;
  const uint size = idle ? 0 : min((uint)LEAF, bucket.count - offset);
  const uint pair = offset / (2 * run) * (2 * run);
  const uint left = bucket.start + pair, left_count = min(run, bucket.count - pair);
  const uint right = left + left_count, right_count = min(run, bucket.count - pair - left_count);
  for (uint end = local_id(); end < 2; end += GROUP) {
    const uint rank = idle ? 0 : offset - pair + end * size;
    FIND_PATH(path, FROM_GLOBAL, rank, left, left_count, right, right_count)
    paths[end] = path;
  }
  sync_group();
  const uint middle_place = paths[1] - paths[0];
  for (uint at = local_id(); at < size; at += GROUP) {
    const uint source = at < middle_place ? left + paths[0] + at : right + offset - pair + at - paths[1];
    store_local_item(words, indices, swizzle(at), FROM_GLOBAL(source));
  }
  sync_group();

  const uint first = min(local_id() * ITEMS, size);
  FIND_PATH(from_left, FROM_LOCAL, first, 0, middle_place, middle_place, size - middle_place)
  uint from_right = middle_place + first - from_left;
  Item items[ITEMS];
  EACH (i, ITEMS) {
    if (idle) continue;
    const Item one = FROM_LOCAL(min(from_left, size - 1)), other = FROM_LOCAL(min(from_right, size - 1));
    const bool takes_right = from_left >= middle_place || (from_right < size && precedes(other, one));
    items[i] = takes_right ? other : one;
    from_right += takes_right, from_left += !takes_right;
  }
  sync_group();
  EACH (i, ITEMS)
    if (first + i < size) store_local_item(words, indices, swizzle(first + i), items[i]);
  sync_group();
  store_swizzled(words, indices, to_words, to_indices, bucket.start + offset, size);
}
