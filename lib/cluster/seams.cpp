#include "cluster/seams.hpp"

#include "runtime/message.hpp"

namespace vastsort::mpi {

class Seams::Watched final : public SortedSequence {
 public:
  Watched(std::unique_ptr<SortedSequence> inner, Seams& seams) : inner_(std::move(inner)), seams_(seams) {}

  SourceSize size() const override { return inner_->size(); }
  std::size_t heaviest_claim() const override { return inner_->heaviest_claim(); }

  std::unique_ptr<Source> open(Reading reading, std::uint64_t ahead_bytes) override {
    return watched(inner_->open(reading, ahead_bytes),
                   [this](const Records& groups) { seams_.note(groups); });
  }

 private:
  std::unique_ptr<SortedSequence> inner_;
  Seams& seams_;
};

std::unique_ptr<SortedSequence> Seams::watch(std::unique_ptr<SortedSequence> groups) {
  return std::make_unique<Watched>(std::move(groups), *this);
}

int Seams::compare(const Message& kept, ConstBytes group) const {
  return forms_.group_order->compare(bytes_of(kept), group);
}

void Seams::note(const Records& groups) {
  const std::lock_guard lock(mutex_);
  if (lowest_.empty() || compare(lowest_, groups.front()) > 0) lowest_ = text_of(groups.front());
  if (highest_.empty() || compare(highest_, groups.back()) < 0) highest_ = text_of(groups.back());
}

void Seams::check(Cluster& cluster) const {
  // Against all lower ranks, since the one before may have nothing.
  const std::vector<Message> highest = cluster.to_all(highest_);
  for (const Message& before : std::span(highest).first(cluster.rank())) {
    if (before.empty() || lowest_.empty()) continue;
    if (compare(before, bytes_of(lowest_)) >= (forms_.grouped ? 0 : 1)) fail_for_overlap();
  }
}

void fail_for_overlap() {
  fail("two ranks' ranges are out of order; a temporary file (-T) or a message was damaged");
}

}  // namespace vastsort::mpi
