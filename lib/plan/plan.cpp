#include "plan/plan.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/slice_sorter.hpp"
#include "runtime/resources.hpp"
#include "spill/frame_codec.hpp"
#include "spill/run.hpp"

namespace vastsort {
namespace {

constexpr std::uint64_t kib = 1 << 10;
constexpr std::uint64_t mib = 1 << 20;

// A bucket is gathered from a piece of every block. Shorter pieces than this waste memory bandwidth.
constexpr std::uint64_t piece_bytes = kib;
constexpr std::uint64_t least_slice_bytes = 512 * kib;
constexpr std::uint64_t most_slice_bytes = 32 * mib;
constexpr std::uint64_t most_buckets = 8192;

// A transfer's fixed cost favours large slots, and the time to pin them favours few.
constexpr std::uint64_t slot_bytes = 4 * mib;
constexpr std::uint64_t most_slots = 12;

// Lanes take an eighth of the budget, but this much at least.
constexpr std::uint64_t least_lane_memory = 3 * mib;

// Up to four threads, write() is cheaper than a mapping's page faults.
constexpr unsigned most_threads_without_mapping = 4;
constexpr std::uint64_t mapped_bytes_per_thread = 6 * mib;

// With four frames an input, a merge round uses up most of every buffer.
constexpr std::uint64_t frames_per_merge_input = 4;
constexpr std::uint64_t least_frame_bytes = 32 * kib;
constexpr std::uint64_t most_frame_bytes = mib;
constexpr std::uint64_t least_merge_bytes = 3 * mib;

/// Sets the lanes and their size. Returns the memory that they take.
std::uint64_t plan_lanes(const Demand& demand, std::uint64_t chunk_bytes, std::uint64_t room, Plan& plan) {
  const bool converts = demand.input_size != demand.chunk_size || demand.input_size != demand.group_size;
  const std::uint64_t per_record = SliceSorter::bytes_per_record(demand.group_size) + 2 * demand.line_size +
                                   (converts ? demand.chunk_size : 0);
  const auto balanced =
      static_cast<std::uint64_t>(std::sqrt(2.0 * static_cast<double>(chunk_bytes) * piece_bytes));
  const std::uint64_t wanted = std::clamp(balanced, least_slice_bytes, most_slice_bytes) / demand.chunk_size;

  constexpr std::uint64_t least = 2;
  const std::uint64_t fixed = 2 * demand.group_size + (converts ? demand.input_size : 0) +
                              (demand.compress ? FrameCodec::memory(most_frame_bytes / 4) : 0);
  const std::uint64_t worthwhile = std::max(least, 128 * kib / per_record) * per_record + fixed;

  // Twice the threads, so that one slow slice does not hold up the ordered stages behind it.
  plan.lanes = std::clamp<std::uint64_t>(room / worthwhile, 1, demand.threads == 1 ? 1 : 2 * demand.threads);
  plan.slice_records = std::max(least, std::min(wanted, less(room / plan.lanes, fixed) / per_record));
  if (demand.records && *demand.records <= plan.slice_records) {
    plan.lanes = 1;
    plan.slice_records = std::max(least, *demand.records);
  }
  return plan.lanes * (plan.slice_records * per_record + fixed);
}

/// Sets the buckets of a chunk. Returns the memory that the chunk takes, with its table of bucket starts.
std::uint64_t plan_buckets(const Demand& demand, std::uint64_t records, Plan& plan) {
  // Buckets are aimed at half a slice, so that few outgrow one. The table stays under 3% of the chunk.
  const std::uint64_t blocks = records / plan.slice_records + 1;
  plan.buckets = std::clamp<std::uint64_t>(std::min(2 * blocks, plan.slice_records * demand.chunk_size / 384),
                                           1, most_buckets);
  constexpr std::uint64_t table_bytes_per_bucket = 3 * sizeof(std::uint32_t);  // Frequent keys add buckets.
  constexpr std::uint64_t bytes_per_block = 128;
  return records * demand.chunk_size + blocks * (plan.buckets * table_bytes_per_bucket + bytes_per_block);
}

void plan_frames(const Demand& demand, std::uint64_t room, Plan& plan) {
  const std::uint64_t runs =
      demand.records ? *demand.records / std::max<std::uint64_t>(room / demand.chunk_size, 1) : 200;
  // A peer's run is buffered twice: on its way here, and in the merge.
  const std::uint64_t wanted_fan_in =
      std::clamp<std::uint64_t>(runs + runs / 4, 32, 1024) + 3 * demand.peers * (runs + 1);
  const std::uint64_t frame_bytes =
      std::clamp(room / wanted_fan_in / frames_per_merge_input, least_frame_bytes,
                 most_frame_bytes / (demand.compress ? 4 : 1));
  plan.frame_records = std::max<std::uint64_t>(frame_bytes / demand.group_size, 1);
}

/// Records that need no work in a lane's buffers use the lanes' share of memory for larger slots.
void plan_slots(const Demand& demand, std::uint64_t lane_room, Plan& plan) {
  plan.slots = std::min(plan.lanes, most_slots);
  const bool pass_through =
      !demand.rewrites && demand.line_size == 0 && demand.input_size == demand.chunk_size;
  const std::uint64_t most = pass_through ? lane_room / plan.slots / demand.chunk_size : plan.slice_records;
  // A short input is not worth pinning much for.
  const std::uint64_t worthwhile =
      std::max<std::uint64_t>(demand.records.value_or(most * 256) / 256, plan.slice_records / 4);
  plan.slot_records =
      std::max<std::uint64_t>(std::min({slot_bytes / demand.chunk_size, most, worthwhile}), 1);
}

/// Once an input must be spilled, a huge chunk gains nothing. With smaller ones the disk writes one run while
/// the next is read, and the rest of memory caches them.
Demand without_useless_memory(Demand demand) {
  constexpr std::uint64_t ample_runs = 32;
  constexpr std::uint64_t ample_bytes_per_thread = 128 * mib;
  if (demand.peers > 0 || demand.records <= demand.memory / demand.chunk_size) return demand;
  const std::uint64_t ample = std::max<std::uint64_t>(demand.threads, 8) * ample_bytes_per_thread;
  demand.memory = std::min(demand.memory, std::max(ample, *demand.records / ample_runs * demand.chunk_size));
  return demand;
}

}  // namespace

Plan make_plan(const Demand& given) {
  const Demand demand = without_useless_memory(given);
  Plan plan;
  const std::uint64_t mapped = demand.threads * mapped_bytes_per_thread;
  const std::uint64_t most_records = demand.memory / demand.chunk_size;
  const bool barely_fits = demand.records <= most_records &&
                           demand.records > less(demand.memory, mapped) / 16 * 15 / demand.chunk_size;
  plan.map_output =
      demand.threads > most_threads_without_mapping && mapped <= demand.memory / 4 && !barely_fits;
  const std::uint64_t memory = demand.memory - (plan.map_output ? mapped : 0);
  const std::uint64_t lane_room = std::max(memory / 8, least_lane_memory);
  const std::uint64_t records = demand.records.value_or(memory);
  const bool may_fit = demand.records && records <= memory / demand.chunk_size;

  // An input that barely fits gets smaller lanes, which cost less than a spill.
  for (std::uint64_t room = lane_room; may_fit && room >= least_lane_memory; room /= 2) {
    const std::uint64_t lanes = plan_lanes(demand, records * demand.chunk_size, room, plan);
    if (lanes + plan_buckets(demand, records, plan) > memory + plan_allowance) continue;
    plan.chunk_records = std::max<std::uint64_t>(records, 1);
    break;
  }
  const std::uint64_t lanes =
      plan.chunk_records == 0 ? plan_lanes(demand, memory, lane_room, plan) : lane_room;
  std::uint64_t room = memory - std::min(less(lanes, least_lane_memory), memory / 2);
  plan_frames(demand, room, plan);
  if (plan.chunk_records == 0) {
    const std::uint64_t frames =
        demand.records.value_or(0) / std::min(plan.frame_records, plan.slice_records / 2);
    room -= std::min(2 * frames * sizeof(Frame), room / 2);
    const std::uint64_t most = room / demand.chunk_size;
    const std::uint64_t table = plan_buckets(demand, most, plan) - most * demand.chunk_size;
    plan.chunk_records = std::max<std::uint64_t>(less(room, table) / demand.chunk_size, 2);
  }
  plan.merge_bytes = std::max(room, least_merge_bytes);
  const std::uint64_t frame_bytes = plan.frame_records * demand.group_size;
  plan.fan_in = std::max<std::uint64_t>(plan.merge_bytes / (frames_per_merge_input * frame_bytes), 2);
  plan_slots(demand, lane_room, plan);
  return plan;
}

double least_gpu_speed(const Demand& demand) {
  // The CPU keeps up with a pipe, and a pipe cannot be read again.
  if (demand.records.value_or(0) == 0) return HUGE_VAL;
  // Fitted on an H100 beside 2 and 16 virtual CPUs. Threads share memory and cores, so they count for less.
  constexpr double start_and_stop_seconds = 0.42;
  constexpr double saved_seconds_per_byte = 0.65e-9;
  constexpr double saved_seconds_per_record = 7.2e-9;
  // What its transfers and kernels take. A slower card is taken to have a slower link too.
  constexpr double busy_seconds_per_byte = 0.044e-9;
  // The fit says little about cards that are further from an H100 than this.
  constexpr double slowest_card = 1.0 / 16;
  const auto records = static_cast<double>(*demand.records);
  const double bytes = records * static_cast<double>(demand.chunk_size);
  const double saved =
      (records * saved_seconds_per_record + bytes * saved_seconds_per_byte) / (0.6 + 0.55 * demand.threads) -
      start_and_stop_seconds;
  const double busy = bytes * busy_seconds_per_byte;
  return saved > 0 ? std::max(busy / (busy + saved), slowest_card) : HUGE_VAL;
}

bool gpu_pays(const Demand& demand) {
  return least_gpu_speed(demand) <= 1;
}

}  // namespace vastsort
