#include "plan/plan.hpp"

#include <cmath>

#include "plan/tuning.hpp"
#include "record/scratch.hpp"

namespace vastsort {
namespace {

using namespace tuning;

/// Pieces of this size need slices of the returned weight, in a chunk of this one.
std::uint64_t slice_weight_for(std::uint64_t chunk_weight, std::uint64_t piece_weight) {
  return static_cast<std::uint64_t>(
      std::sqrt(static_cast<double>(chunk_weight) * buckets_per_slice * static_cast<double>(piece_weight)));
}

/// Sets the slots and their size, for chunks of `chunk_weight` and scratch of at most `room`.
void plan_slices(const Workload& load, std::uint64_t chunk_weight, std::uint64_t room, Plan& plan) {
  // A source that changes its records reads them into memory of its own first.
  const bool stages_input =
      load.has_offsets || load.input_size != load.group_weight || load.input_size != load.record_weight;
  // A string of text grows by doubling.
  const std::uint64_t per_record = Scratch::bytes_per_record(load.group_weight, load.has_offsets) +
                                   (stages_input ? load.record_weight : 0) + 2 * load.line_size +
                                   (load.filters ? slices_held_by_filters * load.group_weight : 0);
  const std::uint64_t per_slot = 2 * load.group_weight + (stages_input ? load.input_size : 0) +
                                 (load.run_compression == RunCompression::always ? compressor_bytes : 0);
  constexpr std::uint64_t least_records = 2;
  // With smaller slices there could not be enough buckets, which costs far more than an idle thread.
  const std::uint64_t for_buckets =
      slice_weight_for(chunk_weight, least_block_bytes_per_bucket) / load.record_weight;
  const std::uint64_t worthwhile =
      std::max({least_records, least_scratch_per_slot / per_record, for_buckets}) * per_record + per_slot;
  const std::size_t most_slots = load.threads == 1 ? 1 : slots_per_thread * load.threads;
  plan.slots = std::clamp<std::uint64_t>(room / worthwhile, 1, most_slots);
  const bool is_squeezed = room / plan.slots / per_record * load.record_weight < least_slice_bytes;
  if (is_squeezed && load.threads > few_threads)
    plan.slots = std::min(plan.slots, most_slots - most_slots / slots_per_slot_given_up);

  const std::uint64_t balanced = slice_weight_for(chunk_weight, piece_bytes);
  const std::uint64_t wanted = std::clamp(balanced, least_slice_bytes, most_slice_bytes) / load.record_weight;
  const std::uint64_t affordable = left_after(room / plan.slots, per_slot) / per_record;
  plan.slice_records = std::max(least_records, std::min(wanted, affordable));

  // One slice is sorted sooner than a thread starts. An estimated weight is no bound, so it shrinks no slice.
  if (load.weight && *load.weight <= plan.slice_records * load.record_weight) {
    plan.slots = 1;
    if (!load.size_is_estimate)
      plan.slice_records = std::max(least_records, *load.weight / load.record_weight);
  }
  plan.scratch_bytes = plan.slots * (plan.slice_records * per_record + per_slot);
}

/// Tries to plan for one chunk. An input that barely fits gets less scratch, which costs less than a spill.
bool plan_to_fit(const Workload& load, std::uint64_t memory, std::uint64_t scratch_room, Plan& plan) {
  if (!load.weight || !load.memory_needed || !load.fits_in(std::min(memory, load.most_chunk_bytes)))
    return false;
  for (std::uint64_t room = scratch_room; room >= least_scratch_bytes; room /= 2) {
    plan_slices(load, *load.weight, room, plan);
    const std::uint64_t tables = table_bytes_for(*load.weight, plan.slice_records * load.record_weight);
    if (plan.scratch_bytes + *load.memory_needed + tables <= memory + allowed_overdraft) return true;
  }
  return false;
}

/// The size of the chunks of an input that does not fit in `room`.
std::uint64_t spilled_chunk_bytes(const Workload& load, std::uint64_t room) {
  if (load.is_selection()) return std::min(room, load.most_chunk_bytes);
  if (load.peers > 0) return room;  // Every run is an input of every rank's merge.
  const std::uint64_t ample = std::max(least_ample_chunk, load.threads * ample_chunk_per_thread);
  const std::uint64_t part_of_room = room / budgets_worth_keeping_runs;
  if (!load.memory_needed) return std::min(room, std::max(ample, part_of_room));
  if (*load.memory_needed <= budgets_worth_keeping_runs * room && part_of_room >= least_merge_bytes) {
    return std::max(std::min(ample, part_of_room), *load.memory_needed / cheap_runs);
  }
  return std::min(room, std::max(ample, *load.memory_needed / cheap_runs));
}

/// The weight of the records that fill so much of a chunk.
std::uint64_t weight_in(const Workload& load, std::uint64_t bytes) {
  if (!load.has_offsets || !load.weight || load.memory_needed.value_or(0) == 0) return bytes;
  const double weight_per_byte =
      static_cast<double>(*load.weight) / static_cast<double>(load.memory_needed.value_or(1));
  return static_cast<std::uint64_t>(weight_per_byte * static_cast<double>(bytes));
}

/// What one round of a merge should hold, to keep all slots busy.
std::uint64_t round_bytes(const Plan& plan, std::size_t group_weight) {
  return plan.slots * slices_per_slot_and_round * plan.slice_records * group_weight;
}

std::uint64_t io_bytes_for(const Workload& load) {
  if (!load.needs_io_buffers) return 0;
  return std::clamp(load.budget / budget_per_io_byte, least_io_bytes, most_io_bytes);
}

void plan_merge(const Workload& load, std::uint64_t room, std::uint64_t chunk_bytes, Plan& plan) {
  const std::uint64_t runs = load.memory_needed
                                 ? *load.memory_needed / std::max<std::uint64_t>(chunk_bytes, 1)
                                 : runs_expected_of_a_pipe;
  const std::uint64_t remote = buffers_per_remote_run * load.peers * (runs + 1);
  const std::uint64_t inputs =
      std::clamp(runs + runs / 4, least_planned_fan_in, most_planned_fan_in) + remote;
  const std::uint64_t frame_bytes = std::clamp(
      chunk_bytes / inputs / frames_per_merge_input, least_frame_bytes,
      load.run_compression == RunCompression::always ? most_compressed_frame_bytes : most_frame_bytes);
  plan.frame_bytes = std::max<std::uint64_t>(frame_bytes / load.group_weight, 1) * load.group_weight;

  const std::uint64_t per_input = frames_per_merge_input * plan.frame_bytes;
  const std::uint64_t most_bytes = std::max(room, least_merge_bytes);
  plan.merge_bytes =
      std::min(most_bytes, 2 * round_bytes(plan, load.group_weight) + (runs + 2 + remote) * per_input);
  // A selection merges two runs at a time, and needs its memory for them.
  if (load.is_selection()) plan.merge_bytes = std::min(plan.merge_bytes, least_merge_bytes + chunk_bytes);
}

/// Records that need no work in a slot's scratch use that memory for larger transfers.
void plan_transfers(const Workload& load, bool fits, std::uint64_t scratch_room, Plan& plan) {
  // A slice that becomes part of a run is packed in its slot, which is work for every thread.
  plan.transfer_slots =
      std::min(plan.slots, std::max<std::uint64_t>(most_transfer_slots, fits ? 0 : load.threads));
  const bool pass_through = !load.rewrites && load.line_size == 0 && load.input_size == load.record_weight;
  const std::uint64_t room = (pass_through ? scratch_room : scratch_room / 2) / plan.transfer_slots;
  std::uint64_t records =
      std::min(transfer_bytes / load.record_weight, room / pinned_bytes_per_record(load.record_weight));
  if (!pass_through) records = std::min<std::uint64_t>(records, plan.slice_records);
  if (load.weight) {
    const std::uint64_t worth_pinning = *load.weight / load.record_weight / transfers_worth_a_slot;
    records = std::min(records, std::max<std::uint64_t>(worth_pinning, plan.slice_records / 4));
  }
  plan.transfer_records = std::max<std::uint64_t>(records, 1);
}

std::uint64_t mapped_bytes_for(const Workload& load) {
  const std::uint64_t mapped =
      std::min(load.threads * mapped_bytes_per_thread, load.budget / budget_per_mapped_byte);
  if (load.threads <= most_threads_without_mapping || mapped < load.threads * least_mapped_bytes_per_thread)
    return 0;
  // A mapping is not worth a spill. The sixteenth is for the tables and the least scratch.
  const bool would_cause_a_spill =
      load.fits_in(load.budget) && !load.fits_in((load.budget - mapped) / 16 * 15);
  return would_cause_a_spill ? 0 : mapped;
}

/// What is left of `room` for records, once their tables are in it too.
std::uint64_t less_tables(const Workload& load, std::uint64_t room, const Plan& plan) {
  if (load.has_offsets) return room;  // Their tables are counted as they are made.
  const std::uint64_t tables = table_bytes_for(room, plan.slice_records * load.record_weight);
  return std::max<std::uint64_t>(left_after(room, tables) / load.record_weight, 2) * load.record_weight;
}

}  // namespace

Plan make_plan(const Workload& load) {
  Plan plan;
  plan.mapped_bytes = mapped_bytes_for(load);
  plan.io_bytes = io_bytes_for(load);
  const std::uint64_t memory =
      load.budget - plan.mapped_bytes - 2 * left_after(plan.io_bytes, least_io_bytes);
  const std::uint64_t scratch_room = std::max(memory / budget_per_scratch_byte, least_scratch_bytes);
  const bool fits = plan_to_fit(load, memory, scratch_room, plan);
  const bool may_fit = fits || (!load.weight && !load.is_selection());
  if (!fits)
    plan_slices(load, weight_in(load, may_fit ? memory : spilled_chunk_bytes(load, memory)), scratch_room,
                plan);
  if (!fits && load.run_compression == RunCompression::if_it_pays) {
    plan.scratch_bytes += load.threads * optional_compressor_bytes;
  }

  // The least scratch is part of the allowed overdraft.
  std::uint64_t room = memory - std::min(left_after(plan.scratch_bytes, least_scratch_bytes), memory / 2);
  plan_merge(load, room, spilled_chunk_bytes(load, room), plan);
  if (!fits) {
    // Slices are half full on average, and each ends a frame.
    const std::uint64_t frame_weight =
        std::min(plan.frame_bytes, plan.slice_records * load.record_weight / 2);
    room -= std::min(2 * (load.weight.value_or(0) / frame_weight) * bookkeeping_per_frame, room / 2);
  }
  plan.chunk_bytes = less_tables(load, spilled_chunk_bytes(load, room), plan);
  plan.first_chunk_bytes = may_fit ? less_tables(load, room, plan) : plan.chunk_bytes;
  if (fits) {
    const std::uint64_t needed =
        round_up(std::max<std::uint64_t>(load.memory_needed.value_or(0), 1), load.record_weight);
    plan.first_chunk_bytes = load.size_is_estimate ? std::max(plan.first_chunk_bytes, needed) : needed;
  }
  plan_transfers(load, fits, scratch_room, plan);
  plan.device_host_bytes = std::max(room, least_merge_bytes);
  return plan;
}

std::uint64_t pinned_bytes_per_record(std::size_t size) {
  return 2 * (size + sizeof(std::uint32_t));
}

std::size_t buckets_for(std::uint64_t chunk_weight, std::size_t slice_weight) {
  const std::uint64_t wanted = buckets_per_slice * (chunk_weight / slice_weight + 1);
  return std::clamp<std::uint64_t>(std::min(wanted, slice_weight / least_block_bytes_per_bucket), 1,
                                   most_buckets);
}

std::uint64_t table_bytes_for(std::uint64_t chunk_weight, std::size_t slice_weight) {
  const std::uint64_t blocks = chunk_weight / slice_weight + 1;
  return blocks * (buckets_for(chunk_weight, slice_weight) * table_bytes_per_bucket + bookkeeping_per_block);
}

std::uint64_t fan_in_for(const Plan& plan, std::uint64_t memory, std::size_t heaviest_claim) {
  return memory /
         std::max(frames_per_merge_input * plan.frame_bytes, copies_of_a_heavy_frame * heaviest_claim);
}

MergeShare merge_share(const Plan& plan, std::size_t group_weight, std::uint64_t memory,
                       std::size_t sequences) {
  const std::uint64_t wanted =
      std::max(round_bytes(plan, group_weight) / sequences, frames_per_merge_input * plan.frame_bytes);
  // What it leaves may keep the run that it writes.
  const std::uint64_t share = std::min(
      memory / sequences, std::max(plan.merge_bytes / sequences, frames_per_merge_input * plan.frame_bytes));
  // The page cache needs no reading ahead. A disk is kept busy by the next round's worth.
  if (plan.io_bytes == 0) return {std::min(wanted, share), 0};
  return {std::min(wanted, share / 2), std::min(wanted, share / 2)};
}

}  // namespace vastsort
