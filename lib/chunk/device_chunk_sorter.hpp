// Sorts chunks on an OpenCL device.
#pragma once

#include "chunk/chunk_sorter.hpp"
#include "opencl/device_sorter.hpp"

namespace vastsort {

class DeviceChunkSorter : public ChunkSorter {
 public:
  /// Whether the whole workload fits in one of its chunks.
  virtual bool holds_all() const = 0;

  bool is_device() const final { return true; }
};

struct DeviceUse {
  bool streams = false;              // The output cannot take bytes back.
  std::uint64_t first_position = 0;  // Of the first record that will be loaded.
};

/// For chunks that wait in the host's memory, and whose size is known only once they are there.
class HelpingDevice : public DeviceChunkSorter {
 public:
  /// No heavier chunk can fit.
  virtual std::uint64_t most_weight() const = 0;

  /// Takes the device's memory for a chunk of so many records. False if it has too little.
  virtual bool make_room(std::uint64_t records) = 0;
};

/// Opens a GPU that has at least this relative speed. It may be called on any thread.
std::unique_ptr<HelpingDevice> open_helping_device(SortContext& context, const DeviceUse& use,
                                                   double least_speed);

/// Opens the job's device, or for "auto" a GPU that is fast enough for the workload.
std::unique_ptr<DeviceChunkSorter> make_device_chunk_sorter(SortContext& context, const DeviceUse& use);

/// The part of it that takes records with offsets.
std::unique_ptr<DeviceChunkSorter> make_device_text_sorter(SortContext& context);

/// What to ask of the device for a chunk of the workload's records, all but the size of a slot.
DeviceRequest device_request_for(const SortContext& context);

/// Fails if the job names a device that is missing, for a job that turns out to need none.
void require_named_device(Job& job);

}  // namespace vastsort
