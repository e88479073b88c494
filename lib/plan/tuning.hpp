// The numbers by which a plan divides memory and work, each with its reason. None can change a result.
// The device sorts have theirs in opencl/tuning.cpp.
#pragma once

#include "runtime/bytes.hpp"

namespace vastsort::tuning {

// ---- The budget

/// The least -S.
inline constexpr std::uint64_t least_budget = mib;

/// A plan may overdraw the budget by this much, so that small budgets stay quick. With the program itself,
/// that keeps the process within 32 MiB of -S.
inline constexpr std::uint64_t allowed_overdraft = 12 * mib;

/// Each thread costs a stack and an allocator's arena. This many come on top of any budget, and one more for
/// each budget_per_further_thread.
inline constexpr std::uint64_t free_threads = 32;
inline constexpr std::uint64_t budget_per_further_thread = 16 * mib;

// ---- Slices

/// Slices in flight may take this part of the budget, or least_scratch_bytes. Small slices cost more than the
/// further runs that this makes.
inline constexpr std::uint64_t budget_per_scratch_byte = 4;
inline constexpr std::uint64_t least_scratch_bytes = 3 * mib;

/// A slot with less scratch than this spends its time on the pipeline, so a small budget has fewer slots.
inline constexpr std::uint64_t least_scratch_per_slot = 128 * kib;

/// More slots than threads, so that one slow slice does not hold up the ordered steps behind it.
inline constexpr std::size_t slots_per_thread = 2;

/// Where memory keeps slices below least_slice_bytes, this part of the slots is given up for larger ones. A
/// few threads need all theirs.
inline constexpr std::size_t slots_per_slot_given_up = 4;
inline constexpr unsigned few_threads = 4;

/// A bucket is gathered from a piece of every block. Shorter pieces than this waste memory bandwidth, so
/// slices grow with the square root of the chunk, from a size that fits a core's cache.
inline constexpr std::uint64_t piece_bytes = kib;
inline constexpr std::uint64_t least_slice_bytes = 512 * kib;
inline constexpr std::uint64_t most_slice_bytes = 32 * mib;

// ---- The CPU's buckets

/// Buckets are aimed at half a slice, so that few outgrow one.
inline constexpr std::uint64_t buckets_per_slice = 2;

/// More buckets than this fill faster than a core's cache can keep their ends.
inline constexpr std::uint64_t most_buckets = 8192;

/// A block has a table with a u32 for each bucket, and frequent keys can triple the buckets.
inline constexpr std::uint64_t table_bytes_per_bucket = 3 * sizeof(std::uint32_t);
inline constexpr std::uint64_t bookkeeping_per_block = 192;

/// With this much of a block for each bucket, the tables stay below 7% of the chunk, and near 2% as a rule.
inline constexpr std::uint64_t least_block_bytes_per_bucket = 16 * table_bytes_per_bucket;

/// Batches of text below this part of a slice are joined. That runs on one thread, so longer ones are not.
inline constexpr std::uint64_t scraps_per_slice = 32;

/// With fewer samples than the least, too many buckets would outgrow a slice.
inline constexpr std::size_t samples_per_bucket = 16;
inline constexpr std::size_t least_samples_per_bucket = 6;

/// While a record that outweighs a slice is read, keyed and grouped, this many copies of it may exist.
inline constexpr std::uint64_t copies_of_a_heavy_record = 4;

/// Blocks that are read for the sample must be partitioned later, from outside the cache, so they are few.
inline constexpr std::uint64_t blocks_per_sampled_block = 8;

// ---- Chunks of an input that does not fit

/// A larger chunk than this gains nothing: the memory is better spent on keeping runs off the disk.
inline constexpr std::uint64_t ample_chunk_per_thread = 128 * mib;
inline constexpr std::uint64_t least_ample_chunk = gib;

/// Up to this many runs, a merge costs little more than with two.
inline constexpr std::uint64_t cheap_runs = 32;

/// An input of at most this many budgets is sorted in chunks of one such part of the budget, and the rest of
/// the budget keeps runs. For a larger input, fewer runs gain more.
inline constexpr std::uint64_t budgets_worth_keeping_runs = 4;

// ---- Runs and their merge

/// With four frames for each input, a round of a merge uses up most of what it has read.
inline constexpr std::uint64_t frames_per_merge_input = 4;

/// Small frames waste the disk's time, and large ones the merge's cache. zstd needs a few times a frame.
inline constexpr std::uint64_t least_frame_bytes = 32 * kib;
inline constexpr std::uint64_t most_frame_bytes = mib;
inline constexpr std::uint64_t most_compressed_frame_bytes = 256 * kib;
inline constexpr std::uint64_t compressor_bytes = mib;
inline constexpr std::uint64_t bookkeeping_per_frame = 40;

/// Frames are sized for a merge of a quarter more runs than are expected, within these bounds.
inline constexpr std::uint64_t least_planned_fan_in = 32;
inline constexpr std::uint64_t most_planned_fan_in = 1024;
inline constexpr std::uint64_t runs_expected_of_a_pipe = 200;

/// A run of another rank is buffered on its way out, on its way in, and in the merge.
inline constexpr std::uint64_t buffers_per_remote_run = 3;

/// Runs that other ranks will search keep some frames' first records, in about the memory of the bookkeeping.
inline constexpr std::uint64_t landmark_bytes_per_frame = 64;

/// A merge has this much however little of the budget is left. It is part of the allowed overdraft.
inline constexpr std::uint64_t least_merge_bytes = 3 * mib;

/// With smaller batches, a merge of users' inputs would spend its time on system calls.
inline constexpr std::uint64_t least_merge_batch_bytes = 16 * kib;

/// However small its frames are, a run has no more than this many on their way from the disk.
inline constexpr std::size_t most_frames_ahead = 64;

/// A record that outweighs a frame is held as stored, as read, and as it leaves.
inline constexpr std::uint64_t copies_of_a_heavy_frame = 3;

/// A round needs enough slices to keep all slots busy. Beyond that, larger buffers only miss the cache.
inline constexpr std::uint64_t slices_per_slot_and_round = 8;

/// The narrowest merge holds those of two runs, and its stages as many again.
inline constexpr std::uint64_t heavy_records_in_a_merge = 4 * copies_of_a_heavy_frame;

/// Runs in memory take it, and give it back, in slabs of this part of the budget, within these bounds.
inline constexpr std::uint64_t slabs_per_budget = 128;
inline constexpr std::uint64_t least_slab_bytes = 128 * kib;
inline constexpr std::uint64_t most_slab_bytes = 32 * mib;

// ---- Compressing runs

/// With less of the budget for each thread, compressors would take memory that is better spent on records.
inline constexpr std::uint64_t budget_per_optional_compressor = 48 * mib;
inline constexpr std::uint64_t optional_compressor_bytes = compressor_bytes + 2 * most_frame_bytes;

/// A byte that is not written need not be read either, and zstd decompresses about three times as fast.
inline constexpr double disk_time_per_write_time = 2;
inline constexpr double codec_time_per_compression_time = 1.33;

/// While compression does not pay, trying it this seldom costs about 1% of the time.
inline constexpr std::size_t frames_per_compression_trial = 256;

/// Writers wait for the disk in bursts, so their time is averaged over many frames.
inline constexpr double writes_remembered = 256;
inline constexpr double compressions_remembered = 8;

// ---- The disk and the output

/// Writes that go round the page cache or into a pipe are staged in this part of the budget, within bounds.
/// The least, with which a disk is barely kept busy, is part of the allowed overdraft.
inline constexpr std::uint64_t budget_per_io_byte = 32;
inline constexpr std::uint64_t least_io_bytes = mib;
inline constexpr std::uint64_t most_io_bytes = 128 * mib;

/// The output's compressors take this part of the budget, unless one alone needs more. So much of that one is
/// part of the allowed overdraft, which lets the least budget write gzip and zstd.
inline constexpr std::uint64_t budget_per_compressor_byte = 4;
inline constexpr std::uint64_t overdraft_for_a_compressor = 6 * mib;

/// Up to four threads, write() is cheaper than a mapping's page faults.
inline constexpr unsigned most_threads_without_mapping = 4;

/// Each thread has a huge page that it writes, one that it prepares, and one that is complete.
inline constexpr std::uint64_t mapped_bytes_per_thread = 6 * mib;

/// A mapping takes this part of the budget at most. With the least, threads share the pages that are
/// prepared.
inline constexpr std::uint64_t budget_per_mapped_byte = 4;
inline constexpr std::uint64_t least_mapped_bytes_per_thread = 7 * mib / 2;

// ---- Transfers to and from a device

/// A transfer's fixed cost favours large slots, and the time to pin them favours few.
inline constexpr std::uint64_t transfer_bytes = 2 * mib;
inline constexpr std::uint64_t most_transfer_slots = 12;

/// More threads than this only wait for the file system's locks, and hold the driver's start up.
inline constexpr unsigned most_warming_threads = 6;

/// Pinning is slow, so a slot is no larger than it takes to move the input in this many transfers.
inline constexpr std::uint64_t transfers_worth_a_slot = 256;

/// A GPU takes its memory when it is opened, so a pipe gets the host's chunk size there, or this if it is
/// more.
inline constexpr std::uint64_t least_device_chunk_of_a_pipe = gib;

/// Each time that a pipe's reader asks whether a GPU should take over, its pipeline runs dry.
inline constexpr std::uint64_t weight_between_device_choices = 128 * mib;

/// A GPU's pinned buffers come out of a pipe's chunk, and are not worth more than this part of it.
inline constexpr std::uint64_t chunk_bytes_per_pinned_byte = 8;

// ---- Collapsing repeated lines

/// Where so few rows already repeat this often, a hash table takes most lines for a third of a sort's work.
inline constexpr std::size_t rows_sampled_for_repeats = 4096;
inline constexpr std::size_t rows_per_repeat_worth_collapsing = 10;

/// The threads' tables take this part of the budget, and of the input's size. Larger ones than the most would
/// only add rare lines, which miss the cache.
inline constexpr std::uint64_t bytes_per_repeat_table_byte = 8;
inline constexpr std::uint64_t least_repeat_table_bytes = 64 * kib;
inline constexpr std::uint64_t most_repeat_table_bytes = 24 * mib;

// ---- The selection for --limit

/// The pool of candidates and the chunk that sorts them each take at most this part of the budget. The rest
/// keeps the best so far.
inline constexpr std::uint64_t budget_per_pool_byte = 12;
inline constexpr std::uint64_t most_pool_bytes = gib;

/// So much of the best so far is part of the allowed overdraft, which spares small budgets a disk.
inline constexpr std::uint64_t overdraft_for_the_best = 2 * mib;

/// A small pool soon gives a tight bound, but each must keep the threads busy.
inline constexpr std::uint64_t pool_bytes_per_thread = 4 * mib;

/// An input that fits in memory and fills fewer pools than this is sorted whole.
inline constexpr std::uint64_t least_pools_worth_selecting = 4;

/// Rows of text are taken to weigh this much, before any has been seen.
inline constexpr std::uint64_t assumed_row_weight = 128;

// ---- Filters and parts

/// A slice that records of earlier ones join outgrows both buffers of its scratch.
inline constexpr std::uint64_t slices_held_by_filters = 3;

/// The sorted files of --intersect and --except stay in memory as far as they fit in this part of the budget.
inline constexpr std::uint64_t budget_per_key_set_byte = 4;

/// A set's frames are those of a sort with at most this budget. They stay well below a slice, since each
/// slice reads the two frames at its ends in vain, for the most part.
inline constexpr std::uint64_t most_key_set_plan_bytes = 64 * mib;

/// The index of a set's frames is thinned out to fit this part of the budget. The least is an overdraft.
inline constexpr std::uint64_t budget_per_set_index_byte = 64;
inline constexpr std::uint64_t least_set_index_bytes = 256 * kib;

/// Each slot holds a frame of so many sets from one slice to the next. Further sets are found anew each time.
inline constexpr std::size_t most_sets_kept_open = 2;

/// A part of a split output of this size is worth a mapping or direct writes, and is the only one open.
inline constexpr std::uint64_t large_part_bytes = 256 * mib;

// ---- Passes that keep no records

/// A batch of this size stays in a core's own cache between being read and being used.
inline constexpr std::uint64_t batch_bytes = 512 * kib;

/// A batch of text is held as it was read, with its keys, and as the offsets of both.
inline constexpr std::uint64_t copies_of_a_text_batch = 3;

/// With smaller batches, a pass over text would spend its time on system calls.
inline constexpr std::uint64_t least_text_batch_bytes = 32 * kib;

// ---- --permute and --gather

/// An index from a pipe, and an index that has been sorted, may each keep this part of the budget. The rest
/// is better spent on records.
inline constexpr std::uint64_t budget_per_index_byte = 4;

/// A record is fetched this many places ahead of its turn, which hides a trip to memory.
inline constexpr std::size_t positions_fetched_ahead = 32;

/// An input that is too large for memory is read in windows of this size, so that skipping records pays.
inline constexpr std::uint64_t input_window_bytes = mib;

}  // namespace vastsort::tuning
