// Sorts as much of the input as fits in memory, on the CPU or on a device.
#pragma once

#include <memory>

#include "plan/sort_context.hpp"

namespace vastsort {

class ChunkSorter {
 public:
  virtual ~ChunkSorter() = default;

  /// Replaces the chunk with the source's next records. Returns their number.
  /// The source must have no least capacity.
  virtual std::uint64_t load(Source& source) = 0;

  /// Whether load() takes the input's own records under --index, and only the slices have their positions.
  virtual bool adds_positions() const { return false; }

  /// The chunk in sorted order. May be called again.
  virtual SliceStream slices() = 0;

  /// The same with only the u64 position of each record, if adds_positions() makes that quicker. Else empty.
  virtual SliceStream positions() { return {}; }

  /// Gives the chunk away as one run or several, in input order.
  virtual void spill(const std::function<void(const SliceStream&)>& write_run) { write_run(slices()); }

  /// The most slices that may be in flight, if that is fewer than the plan's slots.
  virtual std::size_t most_slots() const { return SIZE_MAX; }

  /// How much of the budget comes back when it ends.
  virtual std::uint64_t reserved_bytes() const { return 0; }

  /// No more will be loaded, so it gives back the memory that its chunk does not fill.
  virtual void shrink_to_fit() {}

  /// Whether its slices can still fail, and must all be taken for it to be checked.
  virtual bool is_device() const { return false; }

  /// After its device has failed: whether the CPU has taken the chunk over, so that it can be given out anew.
  virtual bool fall_back(const DeviceError& /*error*/) { return false; }

  virtual void report(Stats& /*stats*/) {}
};

std::unique_ptr<ChunkSorter> make_cpu_chunk_sorter(SortContext& context);

/// Whether the records are so narrow, and so many, that counting them beats any other sort.
bool counting_pays(const RecordForms& forms, const Workload& workload);
std::unique_ptr<ChunkSorter> make_counting_chunk_sorter(SortContext& context);

}  // namespace vastsort
