// Decides, frame by frame, whether compressing runs takes less time than it saves the disk.
#pragma once

#include <chrono>
#include <mutex>

namespace vastsort {

/// Thread-safe. It goes by the time that writers wait, so it settles where the disk just keeps up.
class CompressionChoice {
 public:
  using Duration = std::chrono::duration<double>;

  /// Asked once for each frame that goes to the disk.
  bool should_compress();

  void note_compression(std::size_t bytes, std::size_t compressed_bytes, Duration took);
  void note_write(std::size_t bytes, Duration took);

 private:
  /// A quotient of two sums in which older terms count less and less.
  struct Rate {
    double amount = 0;
    double bytes = 0;

    void add(double more_amount, std::size_t more_bytes, double frames_remembered);
    double per_byte() const { return bytes > 0 ? amount / bytes : 0; }
  };

  std::mutex mutex_;
  Rate writing_seconds_;
  Rate compressing_seconds_;
  Rate saved_bytes_;
  std::size_t frames_ = 0;
};

}  // namespace vastsort
