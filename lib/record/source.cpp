#include "record/source.hpp"

#include <utility>

namespace vastsort {
namespace {

class WatchedSource final : public SourceFilter {
 public:
  WatchedSource(std::unique_ptr<Source> inner, std::function<void(const Records&)> watch)
      : SourceFilter(std::move(inner)), watch_(std::move(watch)) {}

  Claim claim(RecordBuffer& buffer) override {
    Claim claim = inner_->claim(buffer);
    if (!claim) return claim;
    claim.finish = [this, finish = std::move(claim.finish)] {
      const Records records = finish();
      if (!records.empty()) watch_(records);
      return records;
    };
    return claim;
  }

 private:
  std::function<void(const Records&)> watch_;
};

}  // namespace

Claim MadeSource::claim(RecordBuffer& buffer) {
  assert(buffer.capacity() >= stride_);
  const std::size_t count = std::min<std::uint64_t>(buffer.capacity() / stride_, records_ - made_);
  if (count == 0) return {};
  const Bytes room = buffer.append_unset(count, stride_);
  const auto finish = [&buffer, fill = make_(std::exchange(made_, made_ + count), room)] {
    fill();
    return buffer.records();
  };
  return {finish, room.size(), room.size()};
}

std::unique_ptr<Source> watched(std::unique_ptr<Source> source, std::function<void(const Records&)> watch) {
  return std::make_unique<WatchedSource>(std::move(source), std::move(watch));
}

}  // namespace vastsort
