// The two ends of every pipeline. Each call has a short part that runs in order, and hands back the bulk of
// its work, which may run on any thread beside later calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>

namespace vastsort {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

/// GCC 12 turns std::ranges::copy of const bytes into a loop, not into memcpy.
inline void copy_bytes(ConstBytes from, std::byte* to) {
  if (!from.empty()) std::memcpy(to, from.data(), from.size());
}

/// Work left for later. It may be empty.
class Deferred {
 public:
  Deferred() = default;
  template <std::invocable Work>
  Deferred(Work work) : work_(std::move(work)) {}
  void operator()() const {
    if (work_) work_();
  }

 private:
  std::function<void()> work_;
};

struct Claim {
  std::size_t records = 0;  // Zero only at the end.
  Deferred fill{};          // The buffer holds the records once this has run.
};

class Source {
 public:
  virtual ~Source() = default;
  virtual std::size_t record_size() const = 0;

  /// How many records it holds in all, if that is known before they are read.
  virtual std::optional<std::uint64_t> records() const = 0;

  /// The smallest buffer that claim() accepts.
  virtual std::size_t granule() const { return record_size(); }

  /// Takes the next records, usually as many as fit in `buffer`. The source must outlive the claim.
  virtual Claim claim(Bytes buffer) = 0;

  /// Whether a claim would come back empty. May block on a pipe.
  virtual bool at_end() = 0;

  /// False if claim() or at_end() would wait for a merged pipe, whose writer may be waiting at another.
  virtual bool is_ready() { return true; }
};

class Sink {
 public:
  virtual ~Sink() = default;

  /// Gives `bytes` the next place. They must stay valid until the returned work has run.
  virtual Deferred append(ConstBytes bytes) = 0;
};

}  // namespace vastsort
