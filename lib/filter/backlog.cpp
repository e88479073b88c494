#include "filter/backlog.hpp"

namespace vastsort {

void Backlog::add(std::shared_ptr<Run> run) {
  runs_.push_back(std::move(run));
  is_empty_ = false;
}

SliceStream Backlog::take_slices() {
  is_empty_ = true;
  return [this, runs = std::exchange(runs_, {}), next = std::size_t{0},
          source = std::shared_ptr<Source>()]() mutable {
    while (!source || source->at_end()) {
      if (next == runs.size()) return Slice();
      source = runs[next++]->open(Reading::consume, 0);
    }
    return slice_from(*source);
  };
}

Slice Backlog::slice_from(Source& source) {
  std::shared_ptr<RecordBuffer> buffer = buffers_.borrow();
  buffer->clear();
  Claim claim = source.claim(*buffer);
  const bool is_heavy =
      claim.weight > std::max(context_.slice_weight(*context_.forms.group_order), context_.plan.frame_bytes);
  const auto make = [this, buffer, claim = std::move(claim), is_heavy](std::size_t slot) {
    RecordBuffer& slice = context_.scratch(slot).first();
    slice.append(claim.complete());
    if (is_heavy) buffer->release();
    return slice.records();
  };
  return {make, is_heavy};
}

}  // namespace vastsort
