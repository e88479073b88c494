// Sorts as much of the input as fits in memory, on the CPU or on a device.
#pragma once

#include <memory>

#include "plan/workspace.hpp"

namespace vastsort {

/// Called in order, for one slice after another.
using SliceStream = std::function<Slice()>;

class ChunkSorter {
 public:
  virtual ~ChunkSorter() = default;
  virtual std::uint64_t capacity() const = 0;

  /// Replaces the chunk with the source's next records. Returns their number.
  /// The source's granule must be one record.
  virtual std::uint64_t load(Source& source) = 0;

  /// The chunk in sorted order. May be called again.
  virtual SliceStream slices() = 0;

  /// The most slices that may be in flight, if that is fewer than the plan's lanes.
  virtual std::size_t lanes() const { return SIZE_MAX; }

  virtual bool is_device() const { return false; }
  virtual void report(Stats& /*stats*/) {}
};

std::unique_ptr<ChunkSorter> make_cpu_chunk_sorter(Workspace& workspace);

/// Whether the records are so narrow, and so many, that counting them beats any other sort.
bool counting_pays(const Shape& shape, const Demand& demand);
std::unique_ptr<ChunkSorter> make_counting_chunk_sorter(Workspace& workspace);

/// `device` is as DeviceRequest takes it. `streams` says that the output cannot take bytes back.
std::unique_ptr<ChunkSorter> make_device_chunk_sorter(Workspace& workspace, const std::string& device,
                                                      bool streams);

}  // namespace vastsort
