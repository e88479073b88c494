// The two steps of a bucket sort level that read every item. Within a bucket, items keep no set order.

#define PADDING_BUCKET (FAN - 1)

// Zeroes the counters and loads the tree. Ends with a barrier.
INLINE void prepare_split(Split split, global const Word* pivots, local Word* tree, local uint* counters) {
  EACH_OWN_BUCKET (i, slot) {
    counters[slot] = 0;
    if (slot > 0 && slot < 1U << split.depth) tree[slot] = pivots[split.first_slot + slot];
  }
  sync_group();
}

INLINE void load_values(Word* values, uint kind, global const Word* words, global const uint* indices,
                        size_t at, int left) {
  EACH (i, ITEMS) values[i] = 0;
  if (HAS_INDEX && kind == SPLIT_BY_INDEX) {
    EACH_PRESENT(i, GROUP, left, values[i] = indices[at + i * GROUP])
  } else {
    EACH_PRESENT(i, GROUP, left, values[i] = words[at + i * GROUP])
    EACH (i, ITEMS) values[i] = to_word(values[i]);
  }
}

INLINE void find_buckets(uint* buckets, const Word* values, int left, Split split, local const Word* tree) {
  if (split.depth == 0) {
    EACH (i, ITEMS) buckets[i] = ramp_part(split.ramp, min(max(values[i], split.ramp.low), split.high));
  } else {
    // Nodes are held as byte offsets, which spares a multiplication at each step.
    EACH (i, ITEMS) buckets[i] = sizeof(Word);
    ROLLED_FOR (uint level = 0; level < split.depth; ++level) {
      EACH (i, ITEMS) {
        const Word pivot = *(local const Word*)((local const char*)tree + buckets[i]);
        buckets[i] *= 2;
        if (values[i] >= pivot) buckets[i] += sizeof(Word);
      }
    }
    EACH (i, ITEMS)
      buckets[i] = min(buckets[i] / (uint)sizeof(Word) - (1U << split.depth), split.buckets - 1);
  }
  if (!IS_PRESENT(ITEMS - 1, left)) {
    EACH (i, ITEMS) buckets[i] = IS_PRESENT(i, left) ? buckets[i] : PADDING_BUCKET;
  }
}

KERNEL bucket_count(global const Piece* spans, global const Split* splits, global const Word* pivots,
                    global const Word* restrict words, global const uint* restrict indices,
                    global uint* counts) {
  local Word tree[FAN];
  local uint counters[FAN];
  const Piece span = spans[get_group_id(0)];
  const Split split = splits[span.segment];
  prepare_split(split, pivots, tree, counters);
  for (uint at = local_id(); at < span.count; at += TILE) {
    Word values[ITEMS];
    uint buckets[ITEMS];
    load_values(values, split.kind, words, indices, span.start + at, span.count - at);
    find_buckets(buckets, values, span.count - at, split, tree);
    EACH (i, ITEMS) atomic_add(counters + buckets[i], 1U);
  }
  sync_group();
  for (uint bucket = local_id(); bucket < split.buckets; bucket += GROUP) {
    if (counters[bucket] > 0) atomic_add(counts + split.first_slot + bucket, counters[bucket]);
  }
}

// A tile is staged in bucket order, so that each bucket's run is written in one piece. To find the run of a
// place, each block of 32 places has a bit for every run that starts in it, and a count of earlier runs.
#define BLOCKS (TILE / 32)

// Where this work-item's place number `i` goes in the output.
INLINE uint target_of(local const uint2* blocks, local const uint* shifts, uint i) {
  const uint place = i * GROUP + local_id();
  const uint2 block = blocks[GROUP % 32 == 0 ? i * (GROUP / 32) + local_id() / 32 : place / 32];
  return shifts[block.y + popcount(block.x << (31 - place % 32)) - 1] + place;
}
#define TARGET(i) target_of(blocks, shifts, i)

// The bucket, above the item's rank within it.
INLINE uint take_rank(uint bucket, local uint* counters, bool contended) {
  bucket = opaque(bucket);
  return opaque(bucket << 16 | group_rank(bucket, counters, contended));
}

KERNEL bucket_scatter(global const Piece* tiles, global const Split* splits, global const Word* pivots,
                      global uint* cursors, global const Word* restrict words,
                      global const uint* restrict indices, global Word* restrict new_words,
                      global uint* restrict new_indices) {
  local union {
    Word values[TILE];
    uint indices[TILE];
    Word tree[FAN];
  } staged;
  local uint counters[FAN];
  local uint shifts[FAN];  // For each run, from a place in `staged` to one in the output.
  local uint2 blocks[BLOCKS];
  local uint scratch[SCRATCH_SLOTS];
  const Piece tile = tiles[get_group_id(0)];
  const Split split = splits[tile.segment];
  const size_t source = tile.start + local_id();
  int left = tile.count - local_id();

  if (split.kind != SPLIT_BY_WORD) {
    const Word stored = words[tile.start];
    EACH_PRESENT(i, GROUP, left, new_words[source + i * GROUP] = stored)
  }
  // A CPU goes through the barriers with no items, since its compiler has trouble with skipping them.
  const bool is_done = !HAS_INDEX && split.kind == COPY_BACK;
  if (LANES == 1 && is_done) left = 0;
  if (LANES == 1 || !is_done) {
    Word values[ITEMS];
    load_values(values, split.kind, words, indices, source, left);
    for (uint block = local_id(); block < BLOCKS; block += GROUP) blocks[block] = 0;
    prepare_split(split, pivots, staged.tree, counters);

    uint places[ITEMS];  // First buckets, then ranks as well, then places in `staged`.
    find_buckets(places, values, left, split, staged.tree);
    if (is_contended(places[0]) || is_contended(places[ITEMS - 1])) {
      EACH (i, ITEMS) places[i] = take_rank(places[i], counters, true);
    } else {
      EACH (i, ITEMS) places[i] = take_rank(places[i], counters, false);
    }
    sync_group();

    // One scan counts both the places, below, and the runs, above.
    uint sizes[OWN_BUCKETS], targets[OWN_BUCKETS];
    uint before = 0;
    EACH_OWN_BUCKET (i, bucket) {
      sizes[i] = counters[bucket];
      targets[i] = 0;
      if (sizes[i] == 0) continue;
      if (bucket != PADDING_BUCKET) targets[i] = atomic_add(cursors + split.first_slot + bucket, sizes[i]);
      before += sizes[i] + (1 << 16);
    }
    const uint own_before = before = group_scan(before, scratch);
    EACH_OWN_BUCKET (i, bucket) {
      if (sizes[i] == 0) continue;
      const uint start = counters[bucket] = before & 0xFFFF;
      before += sizes[i] + (1 << 16);
      local uint* halves = (local uint*)blocks;
      atomic_or(halves + start / 32 * 2, 1U << start % 32);
      const uint end_block = min((start + sizes[i]) / 32 + 1, (uint)BLOCKS);
      ROLLED_FOR (uint block = start / 32 + 1; block < end_block; ++block)
        halves[2 * block + 1] = before >> 16;
    }
    sync_group();

    EACH (i, ITEMS) places[i] = counters[places[i] >> 16] + (places[i] & 0xFFFF);
    EACH (i, ITEMS) staged.values[places[i]] = values[i];
    const bool by_index = HAS_INDEX && split.kind == SPLIT_BY_INDEX;
    uint held[ITEMS];
    if (HAS_INDEX && !by_index) EACH_PRESENT(i, GROUP, left, held[i] = indices[source + i * GROUP])
    before = own_before;
    EACH_OWN_BUCKET (i, bucket) {
      if (sizes[i] == 0) continue;
      shifts[before >> 16] = targets[i] - (before & 0xFFFF);
      before += sizes[i] + (1 << 16);
    }
    sync_group();

    if (by_index) EACH_PRESENT(i, GROUP, left, new_indices[TARGET(i)] = staged.values[i * GROUP + local_id()])
    if (!by_index) {
      EACH_PRESENT(i, GROUP, left, new_words[TARGET(i)] = to_stored(staged.values[i * GROUP + local_id()]))
    }
#if HAS_INDEX
    sync_group();
    if (!by_index) EACH_PRESENT(i, GROUP, left, staged.indices[places[i]] = held[i])
    sync_group();
    if (!by_index)
      EACH_PRESENT(i, GROUP, left, new_indices[TARGET(i)] = staged.indices[i * GROUP + local_id()])
#endif
  }
}
