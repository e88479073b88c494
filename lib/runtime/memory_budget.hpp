// The one account of a job's memory. Whoever makes a large buffer holds a reservation for it.
#pragma once

#include <atomic>
#include <optional>
#include <utility>

#include "runtime/bytes.hpp"

namespace vastsort {

/// Thread-safe.
class MemoryBudget {
 public:
  /// Gives its bytes back when it ends.
  class Reservation {
   public:
    Reservation() = default;
    Reservation(Reservation&& other) noexcept
        : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
    Reservation& operator=(Reservation&& other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Reservation() { shrink_to(0); }

    std::uint64_t bytes() const { return bytes_; }
    void shrink_to(std::uint64_t bytes) {
      if (bytes < bytes_) budget_->reserved_ -= std::exchange(bytes_, bytes) - bytes;
    }

   private:
    friend MemoryBudget;
    Reservation(MemoryBudget& budget, std::uint64_t bytes) : budget_(&budget), bytes_(bytes) {}

    MemoryBudget* budget_ = nullptr;
    std::uint64_t bytes_ = 0;
  };

  explicit MemoryBudget(std::uint64_t bytes) : total_(bytes) {}

  std::uint64_t total() const { return total_; }
  std::uint64_t reserved() const { return reserved_; }

  /// What a further step may plan with. Earlier ones can have taken all of a small budget, and a plan for
  /// next to nothing would move one record at a time, so this never falls below half a MiB.
  std::uint64_t available() const { return std::max(left_after(total_, reserved_), 512 * kib); }

  /// For memory that a job cannot do without. It may overdraw the budget, by as much as the plan allows.
  Reservation reserve(std::uint64_t bytes) {
    reserved_ += bytes;
    return {*this, bytes};
  }

  /// Succeeds only if `kept_free` bytes are still available afterwards, or no more than `overdraft` are
  /// missing.
  std::optional<Reservation> try_reserve(std::uint64_t bytes, std::uint64_t kept_free,
                                         std::uint64_t overdraft = 0) {
    for (std::uint64_t before = reserved_; before + bytes + kept_free <= total_ + overdraft;) {
      if (reserved_.compare_exchange_weak(before, before + bytes)) return Reservation(*this, bytes);
    }
    return std::nullopt;
  }

 private:
  const std::uint64_t total_;
  std::atomic<std::uint64_t> reserved_ = 0;
};

using Reservation = MemoryBudget::Reservation;

}  // namespace vastsort
