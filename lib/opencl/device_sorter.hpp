// What the engine sees of OpenCL. Every failure here is a DeviceError.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/sink.hpp"
#include "record/key_order.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

struct DeviceInfo {
  unsigned number = 0;
  std::string platform;
  std::string name;
  std::string kind;  // "gpu", "cpu" or "accelerator".
  std::uint64_t memory = 0;
  std::uint64_t largest_buffer = 0;
  std::uint64_t local_memory = 0;
  std::size_t largest_work_group = 0;
  unsigned compute_units = 0;
};

std::vector<DeviceInfo> list_devices();

/// How to register a GPU driver that is installed but that OpenCL does not list; empty if there is none.
std::string missing_driver_advice(std::span<const DeviceInfo> devices);

struct DeviceRequest {
  std::string device;  // "gpu", "opencl" or a number from list_devices().
  Algorithm algorithm = Algorithm::automatic;
  std::uint64_t device_memory = 0;  // A cap; zero for none.
  std::uint64_t host_memory = 0;    // A second cap, for a device whose memory is the host's.
  std::uint64_t records = 0;        // No more than this many will be held at once.
  std::size_t slots = 0;            // A sorter pins two buffers for each, and room for their positions.
  std::size_t slot_bytes = 0;
  bool needs_positions = false;
  bool reserves_later = false;  // A sorter then has no capacity until reserve().
  bool time_kernels = false;
  unsigned turn = 0;  // See Options::device_turn.
  /// Above zero, only a GPU with memory of its own and at least this relative_speed() will do.
  double least_speed = 0;
};

/// A device and its ring of pinned host buffers. Different slots may be used from different threads at once.
class DeviceSession {
 public:
  virtual ~DeviceSession() = default;
  virtual Bytes slot(std::size_t slot) = 0;

  /// Sets `device` and `algorithm`, and adds to `device_records` and `kernels`.
  virtual void report(Stats& stats) = 0;
};

/// Holds one chunk of records on a device, and sorts it stably. The device is not trusted: downloaded records
/// are known to be right only once the whole chunk has been downloaded, and the download that completes it
/// throws if they are not. From then on, each download is checked before it returns. To stop part of the way
/// through the first time is an Error at the next sort() or report().
class DeviceSorter : public DeviceSession {
 public:
  /// In records: now, and the most that reserve() may grant.
  virtual std::uint64_t capacity() const = 0;
  virtual std::uint64_t most_capacity() const = 0;

  /// Makes the capacity at least so many records, or returns false. Either way the chunk may be lost.
  virtual bool reserve(std::uint64_t records) = 0;

  /// What its chunk takes of the host's memory: nothing, if the device has its own.
  virtual std::uint64_t host_bytes() const = 0;

  /// Starts sending the slot's first `count` records to their place from `first` on, which may still fail
  /// later. The slot gets other memory meanwhile.
  virtual void upload(std::size_t slot, std::uint64_t first, std::size_t count) = 0;

  /// Gives the slot other memory, which holds sorted records [first, first + count). That is quickest in
  /// order, and with one count. Returns their input positions, if the request has asked for those.
  virtual std::span<const std::uint32_t> download(std::size_t slot, std::uint64_t first,
                                                  std::size_t count) = 0;

  /// Sorts records [0, count), each uploaded once. They can then be downloaded any number of times until the
  /// next upload, in any order but always cut into the same slices.
  virtual void sort(std::uint64_t count) = 0;
};

/// Counts records by the first word of their key. Bin i takes the words with i boundaries at or below them.
class DeviceHistogram : public DeviceSession {
 public:
  /// Blocks until the slot is free again.
  virtual void add(std::size_t slot, std::size_t count) = 0;

  /// Checked against the records that were added.
  virtual std::vector<std::uint64_t> counts() = 0;
};

std::unique_ptr<DeviceSorter> open_device_sorter(const DeviceRequest& request, const KeyOrder& order);

/// `boundaries` never decrease.
std::unique_ptr<DeviceHistogram> open_device_histogram(const DeviceRequest& request, const KeyOrder& order,
                                                       std::span<const Word> boundaries);

}  // namespace vastsort
