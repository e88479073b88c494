#include "spill/compression_choice.hpp"

#include "plan/tuning.hpp"

namespace vastsort {

void CompressionChoice::Rate::add(double more_amount, std::size_t more_bytes, double frames_remembered) {
  const double kept = 1 - 1 / frames_remembered;
  amount = amount * kept + more_amount;
  bytes = bytes * kept + static_cast<double>(more_bytes);
}

bool CompressionChoice::should_compress() {
  const std::lock_guard lock(mutex_);
  const double disk_seconds = tuning::disk_time_per_write_time * writing_seconds_.per_byte();
  // The data or the disk may have changed since compression was last found not to pay.
  if (++frames_ % tuning::frames_per_compression_trial == 0) return true;
  return disk_seconds * saved_bytes_.per_byte() >
         tuning::codec_time_per_compression_time * compressing_seconds_.per_byte();
}

void CompressionChoice::note_compression(std::size_t bytes, std::size_t compressed_bytes, Duration took) {
  const std::lock_guard lock(mutex_);
  compressing_seconds_.add(took.count(), bytes, tuning::compressions_remembered);
  saved_bytes_.add(static_cast<double>(bytes - compressed_bytes), bytes, tuning::compressions_remembered);
}

void CompressionChoice::note_write(std::size_t bytes, Duration took) {
  const std::lock_guard lock(mutex_);
  writing_seconds_.add(took.count(), bytes, tuning::writes_remembered);
}

}  // namespace vastsort
