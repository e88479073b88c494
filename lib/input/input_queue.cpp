#include "input/input_queue.hpp"

namespace vastsort {

const std::shared_ptr<InputBytes>& InputQueue::bytes() {
  if (opened_[next_] && next_ < looked_ahead_) return opened_[next_];
  const std::size_t end = next_ + std::min(parts_.size() - next_, context_.memory.decoders());
  for (std::size_t i = next_; i < end; ++i) {
    InputFile& file = *parts_[i].file;
    const bool gains_by_early_start = !file.is_pipe() && file.compression() && !file.compression()->is_small;
    if (!opened_[i] && (i == next_ || gains_by_early_start)) opened_[i] = file.open(parts_[i].span);
  }
  looked_ahead_ = next_ + 1;
  return opened_[next_];
}

}  // namespace vastsort
