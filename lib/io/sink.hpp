// Where bytes go. An append has a short part that runs in order and gives the bytes their place. It hands
// back the bulk of its work, which may run on any thread beside later appends.
#pragma once

#include "runtime/bytes.hpp"

namespace vastsort {

/// How far a file's pages are made ready before they are written. Clean ones are only filled with zeros.
enum class Warmth { clean, dirty };

class Sink {
 public:
  virtual ~Sink() = default;

  /// The bytes must stay valid until the returned work has run.
  virtual Deferred append(ConstBytes bytes) = 0;
};

class MemorySink : public Sink {
 public:
  explicit MemorySink(Bytes room) : room_(room) {}
  Deferred append(ConstBytes bytes) override;

 private:
  Bytes room_;
};

/// Keeps nothing but the number of bytes.
class CountingSink : public Sink {
 public:
  Deferred append(ConstBytes bytes) override {
    bytes_ += bytes.size();
    return {};
  }
  std::uint64_t bytes() const { return bytes_; }

 private:
  std::uint64_t bytes_ = 0;
};

}  // namespace vastsort
