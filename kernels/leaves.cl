// The end of the bucket sort. A leaf is a bucket, or part of one, that fits in local memory. Its items are
// spread over at least as many bins by a ramp; each then finds its place by comparing with the few others
// in its bin. Repeated words get a second spreading, and what is crowded even then goes to the network.

#define LEAF (GROUP * ITEMS)
#define BINS (2 * GROUP * BIN_PAIRS - 1)  // One more counter marks the end.

// In comparisons for each item: past these, a second spreading is quicker, and then the network.
#define CROWDED 6
#define OVERCROWDED 48

// An item is compared with this many from the start of its bin, without asking where the bin ends.
#define PROBES 3
#define BATCH (WORD_BITS == 32 ? 4 : 2)  // Items in flight meanwhile.

// Counters are 16 bits wide, and atomics work on pairs of them.
typedef union {
  uint4 vectors[GROUP * BIN_PAIRS / 4];
  uint pairs[GROUP * BIN_PAIRS];
  ushort starts[BINS + 1];
} Bins;

#define OWN_VECTOR(i) (local_id() * (BIN_PAIRS / 4) + (i))

INLINE void clear_bins(local Bins* bins, local uint* comparisons) {
  EACH (i, BIN_PAIRS / 4) bins->vectors[i * GROUP + local_id()] = 0;
  if (local_id() == 0) *comparisons = 0;
}

INLINE uint sum_of_four(uint4 four) {
  return four.x + four.y + four.z + four.w;
}

// Multiplying a pair by this adds its lower half to its upper half.
#define CARRY_UP 0x10001U

// Turns a pair of counts into starts. Both halves of `start` hold the first one.
INLINE uint scan_pair(uint counts, uint* start) {
  const uint starts = *start + (counts << 16);
  *start += counts + rotate(counts, 16U);
  return starts;
}

// Stages the items in the order of their bins, which must be clear. Each entry of `slots` is a bin at first,
// and gets the item's place below that.
INLINE void spread(const Item* items, uint* slots, int left, local Bins* bins, local uint* comparisons,
                   local Word* words, local uint* indices, local uint* scratch) {
  EACH (i, ITEMS) {
    const uint bin = opaque(slots[i]);  // Shifts wrap at 32, so 16 * bin picks its half of the pair.
    const uint counts = atomic_add(bins->pairs + bin / 2, (uint)IS_PRESENT(i, left) << 16 * bin);
    slots[i] = opaque(bin << 16 | (counts >> 16 * bin & 0xFFFF));
  }
  sync_group();
  uint own = 0;
  EACH (i, BIN_PAIRS / 4) own += sum_of_four(bins->vectors[OWN_VECTOR(i)]);
  own = own * CARRY_UP >> 16;
  if (own > 2 * ITEMS + 8) {  // Fewer cannot make a crowd.
    uint squares = 0;
    EACH (i, BIN_PAIRS / 4) {
      const uint4 low = bins->vectors[OWN_VECTOR(i)] & 0xFFFF, high = bins->vectors[OWN_VECTOR(i)] >> 16;
      squares += sum_of_four(low * low + high * high);
    }
    atomic_add(comparisons, squares);
  }
  uint start = group_scan(own, scratch) * CARRY_UP;
  EACH (i, BIN_PAIRS / 4) {
    uint4 four = bins->vectors[OWN_VECTOR(i)];
    four.x = scan_pair(four.x, &start);
    four.y = scan_pair(four.y, &start);
    four.z = scan_pair(four.z, &start);
    four.w = scan_pair(four.w, &start);
    bins->vectors[OWN_VECTOR(i)] = four;
  }
  sync_group();
  EACH (i, ITEMS) slots[i] += bins->starts[slots[i] >> 16];
  EACH (i, ITEMS)
    if (IS_PRESENT(i, left)) store_local_item(words, indices, slots[i] & 0xFFFF, items[i]);
}

// Whether the item staged at `at` goes before `item`, which is staged at `place`.
INLINE bool is_before(uint at, Item item, uint place, local const Word* words, local const uint* indices) {
  Item other = load_local_item(words, indices, at);
  if (!INDEXED) other.index = at, item.index = place;
  return pair_precedes(other, item);
}

INLINE uint count_before(uint at, uint end, Item item, uint place, local const Word* words,
                         local const uint* indices) {
  uint count = 0;
  ROLLED_FOR (; at < end; ++at) count += is_before(at, item, place, words, indices);
  return count;
}

// An absent item repeats a present one, which leaves the leaf's ranges as they are.
INLINE void load_leaf(Item* items, Piece leaf, global const Word* words, global const uint* indices) {
  const int left = leaf.count - local_id();
  const size_t source = leaf.start + min(local_id(), leaf.count - 1);
  items[0] = load_item(words, indices, source);
  EACH (i, ITEMS) {
    if (i > 0) items[i].word = IS_PRESENT(i, left) ? words[source + i * GROUP] : 0;
    if (i > 0) items[i].index = INDEXED && IS_PRESENT(i, left) ? indices[source + i * GROUP] : 0;
  }
  EACH (i, ITEMS) {
    if (i > 0) items[i].word = IS_PRESENT(i, left) ? to_word(items[i].word) : items[0].word;
    if (i > 0) items[i].index = IS_PRESENT(i, left) ? items[i].index : items[0].index;
  }
}

// Stores staged items in their final places. PROBES last items must follow them.
INLINE void store_in_order(uint count, Ramp ramp, bool by_index, local const Bins* bins,
                           local const Word* words, local const uint* indices, global Word* to_words,
                           global uint* to_indices) {
  ROLLED_FOR (uint first = local_id(); first < count; first += BATCH * GROUP) {
    Item items[BATCH];
    uint starts[BATCH], ends[BATCH], ranks[BATCH];
    EACH (i, BATCH) {
      const uint place = min(first + i * GROUP, count - 1);
      items[i] = load_local_item(words, indices, place);
      const uint bin = ramp_part(ramp, by_index ? items[i].index : items[i].word);
      ranks[i] = starts[i] = bins->starts[bin], ends[i] = bins->starts[bin + 1];
      EACH (probe, PROBES) ranks[i] += is_before(starts[i] + probe, items[i], place, words, indices);
    }
    EACH (i, BATCH) {
      ranks[i] += count_before(starts[i] + PROBES, ends[i], items[i], first + i * GROUP, words, indices);
      if (first + i * GROUP < count) store_item(to_words, to_indices, ranks[i], items[i]);
    }
  }
}

// A bin of n items becomes n bins. One word, most likely its commonest, is spread over the inner ones: by
// where its index lies in the leaf's range, as a 32-bit fraction, or else by place.
INLINE uint finer_bin(Item item, uint place, uint index_fraction, uint bin, local const Bins* bins,
                      local const Word* words) {
  const uint start = bins->starts[bin], last = bins->starts[bin + 1] - 1;
  const Word common = words[(start + last) / 2];
  const uint inner =
      INDEXED ? start + 1 + mul_hi(index_fraction, last - start - 1) : min(max(place, start + 1), last - 1);
  const uint finer = ((last - start < 2) | (item.word < common)) ? start : item.word > common ? last : inner;
  return min(finer, BINS - 1U);
}

// Reads from `from_words`, which is one of the other two arrays.
KERNEL bucket_leaves(global const Piece* leaves, global const Word* from_words,
                     global const uint* from_indices, global Word* to_words, global uint* to_indices,
                     global Word* spare_words, global uint* spare_indices, global Tally* tally,
                     global Piece* crowded_leaves) {
  local Word words[LEAF + PROBES];
  local uint indices[INDEX_SLOTS(LEAF + PROBES)];
  local Bins bins;
  local uint comparisons;
  local uint scratch[SCRATCH_SLOTS];
  const Piece leaf = leaves[get_group_id(0)];
  const int left = leaf.count - local_id();
  to_words = (leaf.to_spare ? spare_words : to_words) + leaf.start;
  if (INDEXED) to_indices = (leaf.to_spare ? spare_indices : to_indices) + leaf.start;

  Item items[ITEMS];
  load_leaf(items, leaf, from_words, from_indices);
  clear_bins(&bins, &comparisons);
  Word least = LAST_WORD, most = 0;
  uint least_index = UINT_MAX, most_index = 0;
  EACH (i, ITEMS) {
    least = min(least, items[i].word), most = max(most, items[i].word);
    least_index = min(least_index, items[i].index), most_index = max(most_index, items[i].index);
  }
  Word limits[4] = {~least, most, ~least_index, most_index};
  group_max(limits, INDEXED ? 4 : 2, words);
  const Word range = limits[1] - ~limits[0];
  least_index = ~limits[2], most_index = limits[3];

  const bool by_index = INDEXED && range == 0;
  const Ramp ramp =
      make_ramp(by_index ? least_index : ~limits[0], by_index ? most_index - least_index : range, BINS);
  uint slots[ITEMS];
  EACH (i, ITEMS) slots[i] = ramp_part(ramp, by_index ? items[i].index : items[i].word);
  spread(items, slots, left, &bins, &comparisons, words, indices, scratch);

  for (uint i = local_id(); i < PROBES; i += GROUP) {
    store_local_item(words, indices, leaf.count + i, last_item());
  }
  sync_group();

  // From here on, neighbouring work-items hold neighbouring items. CPUs take no short cut, since their
  // compilers have trouble with barriers that depend on a condition.
  if (LANES > 1 && !INDEXED && range < BINS / 2) {  // Each word has its own bin.
    EACH (i, ITEMS) {
      const uint place = i * GROUP + local_id();
      if (IS_PRESENT(i, left))
        store_item(to_words, to_indices, place, load_local_item(words, indices, place));
    }
  } else if (LANES > 1 && comparisons <= CROWDED * leaf.count) {
    store_in_order(leaf.count, ramp, by_index, &bins, words, indices, to_words, to_indices);
  } else {
    const uint own = opaque(local_id());
    const int own_left = leaf.count - own;
    const uint index_shift = clz((most_index - least_index) | 1);
    EACH (i, ITEMS) {
      const uint place = IS_PRESENT(i, own_left) ? i * GROUP + own : min(own, leaf.count - 1);
      items[i] = load_local_item(words, indices, place);
      const uint bin = ramp_part(ramp, by_index ? items[i].index : items[i].word);
      slots[i] = finer_bin(items[i], place, (items[i].index - least_index) << index_shift, bin, &bins, words);
    }
    sync_group();
    clear_bins(&bins, &comparisons);
    sync_group();
    spread(items, slots, own_left, &bins, &comparisons, words, indices, scratch);
    sync_group();
    if (comparisons > OVERCROWDED * leaf.count) {
      if (local_id() == 0) crowded_leaves[atomic_inc(&tally->crowded_leaves)] = leaf;
    } else {
      EACH (i, ITEMS) {
        if (!IS_PRESENT(i, own_left)) continue;
        const uint start = bins.starts[slots[i] >> 16], end = bins.starts[(slots[i] >> 16) + 1];
        const uint rank = count_before(start, end, items[i], slots[i] & 0xFFFF, words, indices);
        store_item(to_words, to_indices, start + rank, items[i]);
      }
    }
  }
}

KERNEL bucket_crowded_leaves(global const Piece* leaves, global const Word* from_words,
                             global const uint* from_indices, global Word* to_words, global uint* to_indices,
                             global Word* spare_words, global uint* spare_indices,
                             global const Tally* tally) {
  local Word words[LEAF];
  local uint indices[INDEX_SLOTS(LEAF)];
  for (uint i = get_group_id(0); i < tally->crowded_leaves; i += get_num_groups(0)) {
    const Piece leaf = leaves[i];
    load_swizzled(words, indices, from_words, from_indices, leaf.start, leaf.count);
    sort_local(words, indices, leaf.count);
    store_swizzled(words, indices, leaf.to_spare ? spare_words : to_words,
                   leaf.to_spare ? spare_indices : to_indices, leaf.start, leaf.count);
    sync_group();
  }
}
