// Moves a chunk to a device and back without making threads wait for the link.
#pragma once

#include <optional>

#include "opencl/transfer_ring.hpp"

namespace vastsort::opencl {

/// Each slot has a pinned buffer, and as many spare ones are on the link meanwhile: with records that were
/// sent, or with the next ones to be received. Different slots may be used from different threads at once.
class RecordTransfers {
 public:
  /// With `indexed`, each record comes back with its input position.
  RecordTransfers(Device& device, std::size_t slots, std::size_t slot_bytes, std::size_t record_size,
                  bool indexed);

  /// It moves with each send() and receive().
  Bytes slot(std::size_t slot) const { return ring_.slot(held_.at(slot)); }

  ConstBytes records_to_send(std::size_t slot, std::size_t count) const {
    return records_in(held_.at(slot), count);
  }

  /// Starts sending the first `count` records of the slot.
  void send(std::size_t slot, cl_mem to, std::uint64_t first, std::size_t count);

  /// Waits for all that is on the link, and fails if any of it has.
  void settle();

  /// The next receive() calls take from these `count` records. Call settle() first.
  void receive_from(cl_mem records, cl_mem positions, std::uint64_t count);

  struct Received {
    ConstBytes records;
    std::span<const cl_uint> positions;
  };

  /// Fills the slot, and starts fetching later stretches of the same length.
  Received receive(std::size_t slot, std::uint64_t first, std::size_t count);

 private:
  struct Stretch {
    std::uint64_t first = 0;
    std::size_t count = 0;
    bool operator==(const Stretch&) const = default;
  };

  struct Spare {
    std::size_t buffer = 0;
    std::vector<Device::Command> transfers{};
    std::optional<Stretch> fetched{};
  };

  Bytes records_in(std::size_t buffer, std::size_t count) const;
  std::span<cl_uint> positions_in(std::size_t buffer, std::size_t count) const;
  std::vector<Device::Command> start_fetching(std::size_t buffer, const Stretch& stretch);
  void fetch_ahead(std::size_t count);

  Device& device_;
  const std::size_t record_size_;
  const bool indexed_;
  TransferRing ring_;
  std::vector<std::size_t> held_;  // The buffer of each slot.
  std::vector<Spare> spares_;      // Each slot sends with its own, but all share them to receive.

  std::mutex receiving_;
  cl_mem records_ = nullptr;
  cl_mem positions_ = nullptr;
  std::uint64_t count_ = 0;
  std::uint64_t fetched_until_ = 0;
};

}  // namespace vastsort::opencl
