// How a sort divides its memory: sizes in, decisions out. It does no I/O.
#pragma once

#include <optional>

#include "runtime/bytes.hpp"

namespace vastsort {

enum class RunCompression { never, if_it_pays, always };

/// What there is to sort, and with what. Weights are those of Records::weight().
struct Workload {
  // Of all records together: exact for binary files, estimated for text, and unknown for a pipe.
  std::optional<std::uint64_t> weight{};
  std::optional<std::uint64_t> memory_needed{};
  bool size_is_estimate = false;

  // Of one record in each of its forms. For records with offsets these are the least.
  std::size_t record_weight = 0;
  std::size_t group_weight = 0;
  std::size_t input_size = 0;
  bool has_offsets = false;

  std::size_t line_size = 0;  // The most text that a binary record becomes; zero for binary output.
  bool rewrites = false;      // Whether sorted records are grouped or cut down.
  bool filters = false;       // Whether by counts or by sets of keys.
  RunCompression run_compression = RunCompression::never;
  bool needs_io_buffers = false;  // Whether it may go round the page cache, or writes to a pipe.

  std::uint64_t most_chunk_bytes = UINT64_MAX;  // Less only for the pool of a selection.

  std::uint64_t budget = 0;
  unsigned threads = 1;
  std::size_t peers = 0;  // Other sorts like this one, whose runs will meet its own in one merge.

  bool is_selection() const { return most_chunk_bytes != UINT64_MAX; }

  /// False for an unknown size.
  bool fits_in(std::uint64_t bytes) const { return memory_needed.has_value() && *memory_needed <= bytes; }
};

struct Plan {
  std::size_t slots = 1;          // Slices in flight.
  std::size_t slice_records = 0;  // The most that a slot's scratch holds.
  std::uint64_t scratch_bytes = 0;

  // The first chunk takes all the memory if the input may fit. If it proves not to, the chunk is spilled in
  // portions of the later chunks' size. Neither counts the chunk's tables.
  std::uint64_t first_chunk_bytes = 0;
  std::uint64_t chunk_bytes = 0;

  std::size_t frame_bytes = 0;
  std::uint64_t merge_bytes = 0;  // What a merge is expected to need, and runs in memory must leave free.

  std::size_t transfer_slots = 1;  // The slots that move records to or from a device.
  std::size_t transfer_records = 0;
  std::uint64_t device_host_bytes = 0;  // For a device whose memory is the host's.

  std::uint64_t mapped_bytes = 0;  // For writing the output through a mapping; zero if it is not.
  std::uint64_t io_bytes = 0;  // For staging the writes of runs, and as much again for the output; or zero.
};

Plan make_plan(const Workload& workload);

/// A slot has two buffers, each with room for a record of this size and its position.
std::uint64_t pinned_bytes_per_record(std::size_t size);

/// Into how many buckets the CPU divides a chunk of this weight.
std::size_t buckets_for(std::uint64_t chunk_weight, std::size_t slice_weight);

/// The memory of the tables that tell where those buckets start in each block.
std::uint64_t table_bytes_for(std::uint64_t chunk_weight, std::size_t slice_weight);

/// How many sequences a merge with this much memory can take.
std::uint64_t fan_in_for(const Plan& plan, std::uint64_t memory, std::size_t heaviest_claim);

/// What each sequence of a merge gets.
struct MergeShare {
  std::uint64_t buffered_bytes;  // For records that are ready to be merged.
  std::uint64_t ahead_bytes;     // For those that are on their way from the disk.
};

MergeShare merge_share(const Plan& plan, std::size_t group_weight, std::uint64_t memory,
                       std::size_t sequences);

}  // namespace vastsort
