#include "cluster/seams.hpp"

#include <algorithm>

#include "runtime/message.hpp"

namespace vastsort::mpi {

class Seams::Watched : public Source {
 public:
  Watched(std::unique_ptr<Source> inner, Seams& seams) : inner_(std::move(inner)), seams_(seams) {}

  std::size_t record_size() const override { return inner_->record_size(); }
  std::optional<std::uint64_t> records() const override { return inner_->records(); }
  std::size_t granule() const override { return inner_->granule(); }
  bool at_end() override { return inner_->at_end(); }

  Claim claim(Bytes buffer) override {
    Claim inner = inner_->claim(buffer);
    return {inner.records, [=, this] {
              inner.fill();
              if (inner.records > 0) seams_.note(buffer.first(inner.records * record_size()));
            }};
  }

 private:
  std::unique_ptr<Source> inner_;
  Seams& seams_;
};

std::unique_ptr<Source> Seams::watch(std::unique_ptr<Source> groups) {
  return std::make_unique<Watched>(std::move(groups), *this);
}

int Seams::compare(const Message& kept, const void* group) const {
  return shape_.group_order->compare(reinterpret_cast<const std::byte*>(kept.data()),
                                     static_cast<const std::byte*>(group));
}

void Seams::note(ConstBytes groups) {
  const std::size_t size = shape_.group_size();
  const auto* first = reinterpret_cast<const char*>(groups.data());
  const char* last = first + groups.size() - size;
  const std::lock_guard lock(mutex_);
  if (lowest_.empty() || compare(lowest_, first) > 0) lowest_.assign(first, size);
  if (highest_.empty() || compare(highest_, last) < 0) highest_.assign(last, size);
}

void Seams::check(Cluster& cluster) const {
  // To all higher ranks, since the next may have nothing.
  std::vector<Message> to_each(cluster.rank() + 1);
  to_each.resize(cluster.ranks(), highest_);
  for (const Message& before : cluster.all_to_all(to_each)) {
    if (before.empty() || lowest_.empty()) continue;
    if (compare(before, lowest_.data()) >= (shape_.grouped ? 0 : 1)) fail_for_overlap();
  }
}

void fail_for_overlap() {
  fail("two ranks' ranges are out of order; a temporary file (-T) or a message was damaged");
}

}  // namespace vastsort::mpi
