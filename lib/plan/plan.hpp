// How a sort divides its memory. A pure function of sizes: it does no I/O.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace vastsort {

struct Demand {
  std::optional<std::uint64_t> records{};
  std::size_t chunk_size = 0;  // Of a record; see Shape.
  std::size_t group_size = 0;
  std::size_t input_size = 0;
  std::size_t line_size = 0;  // The most text that a record becomes; zero for binary output.
  std::uint64_t memory = 0;
  unsigned threads = 1;
  bool compress = false;
  bool rewrites = false;  // Whether sorted records are grouped or cut down.
  std::size_t peers = 0;  // Other sorts like this one, whose runs will meet its own in one merge.
};

struct Plan {
  std::size_t lanes = 1;          // Slices in flight.
  std::size_t slice_records = 0;  // The most that a lane holds.
  std::uint64_t chunk_records = 0;
  std::size_t buckets = 1;  // Into which the CPU divides a chunk.
  std::size_t frame_records = 0;
  std::size_t fan_in = 2;
  std::uint64_t merge_bytes = 0;  // For the buffers of all the inputs of a merge.
  std::size_t slots = 1;          // Lanes that move records to or from a device.
  std::size_t slot_records = 0;   // The size of a transfer to or from a device.
  bool map_output = false;
};

/// Beyond `Demand::memory`, a plan takes at most this much, so that small budgets stay quick.
inline constexpr std::uint64_t plan_allowance = 12 << 20;

Plan make_plan(const Demand& demand);

/// The speed, as a share of an H100's, from which a GPU would finish sooner than the CPU alone, its start-up
/// included. Infinite if none would.
double least_gpu_speed(const Demand& demand);

/// Whether it is worth looking for such a GPU.
bool gpu_pays(const Demand& demand);

}  // namespace vastsort
