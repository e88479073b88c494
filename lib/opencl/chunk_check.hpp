// Shows, on the host, that what came back from a device is the stable sort of what went up.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "io/sink.hpp"
#include "record/key_order.hpp"

namespace vastsort::opencl {

/// Slices may come in any order, and from many threads. A mismatch is a DeviceError.
class ChunkCheck {
 public:
  /// `indexed` says whether the device returns each record's input position as well.
  ChunkCheck(KeyOrder order, bool indexed);

  void add_sent(std::uint64_t first, ConstBytes records);

  /// The slices sent since the last call are now the chunk, which must be `count` records.
  void begin_receiving(std::uint64_t count);

  /// The slice that completes the chunk is checked with all others. One that comes again must be the same.
  void add_received(std::uint64_t first, ConstBytes records, std::span<const std::uint32_t> positions);

  /// Fails if records have been received that no complete check has covered.
  void require_settled();

 private:
  /// A polynomial hash, which tells orders apart and can still be joined to the next slice's.
  struct Sequence {
    std::uint64_t hash = 0, power = 1;
    void append(const Sequence& next);
    bool operator==(const Sequence&) const = default;
  };

  struct Digest {
    std::uint64_t count = 0;
    std::uint64_t sum = 0;                  // Of a hash of each record, with its input position if indexed.
    std::array<Sequence, 2> tied_floats{};  // The zeros and the NaNs of bare floats: ties that differ.
    bool operator==(const Digest&) const = default;
  };
  using Slices = std::map<std::uint64_t, Digest>;

  struct Edge {
    std::vector<std::byte> record;
    std::uint32_t position = 0;
  };

  static std::optional<Digest> joined(const Slices& slices);
  void add_bare(const std::byte* records, std::size_t count, Digest& digest) const;
  Digest digest_of_rising(const std::byte* records, std::size_t count) const;
  void add_tied_floats(const std::byte* records, std::size_t count, Digest& digest) const;
  Digest digest_of_rising(const std::byte* records, std::span<const std::uint32_t> positions) const;
  void require_rising(const std::byte* records, std::span<const std::uint32_t> positions) const;
  void require_pair(const std::byte* left, std::uint32_t left_position, const std::byte* right,
                    std::uint32_t right_position) const;
  void meet_neighbour(std::uint64_t boundary, bool is_left, const std::byte* record, std::uint32_t position);

  const KeyOrder order_;
  const std::size_t size_;
  const bool indexed_;
  std::mutex mutex_;
  Slices sent_, received_;
  Digest expected_;
  std::uint64_t received_count_ = 0;
  std::map<std::uint64_t, Edge> edges_;  // Ends of slices whose neighbour has yet to come, by boundary.
  bool confirmed_ = false;
};

}  // namespace vastsort::opencl
