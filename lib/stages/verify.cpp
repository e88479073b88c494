#include "stages/verify.hpp"

#include "runtime/message.hpp"

namespace vastsort {
namespace {

class OrderCheck final : public Stage {
 public:
  OrderCheck(Flow& flow, const RecordOrder& order) : flow_(flow), order_(order) {}

  std::vector<Step> steps() override {
    const auto check_within = [this](std::size_t slot) {
      const Records& records = flow_.slices[slot];
      require(order_.first_disorder(records) == records.count());
    };
    const auto check_seam = [this](std::size_t slot) {
      const Records& records = flow_.slices[slot];
      if (records.empty()) return;
      require(last_.empty() || order_.compare(bytes_of(last_), records.front()) <= 0);
      last_ = text_of(records.back());
    };
    return {parallel_step(check_within), ordered_step(check_seam)};
  }

 private:
  static void require(bool in_order) {
    if (!in_order) fail("--verify failed: the sort put records out of order");
  }

  Flow& flow_;
  const RecordOrder& order_;
  std::string last_;
};

class TallyStage final : public Stage {
 public:
  using Count = std::function<void(const Records&)>;
  TallyStage(Flow& flow, Count count) : flow_(flow), count_(std::move(count)) {}

  std::vector<Step> steps() override {
    return {parallel_step([this](std::size_t slot) { count_(flow_.slices[slot]); })};
  }
  bool needs_all() const override { return true; }

 private:
  Flow& flow_;
  Count count_;
};

}  // namespace

void RecordTally::add(Balance change) {
  records_ += change.records;
  hash_ += change.hash;
}

void RecordTally::reset_to(Balance balance) {
  records_ = balance.records;
  hash_ = balance.hash;
}

void RecordTally::require_balance() const {
  if (records_ != 0) fail("--verify failed: the sort lost or added records");
  if (hash_ != 0) fail("--verify failed: the sort changed a record");
}

std::unique_ptr<Source> entered_in(RecordTally& tally, std::unique_ptr<Source> source,
                                   const RecordForms& forms) {
  if (!forms.verified) return source;
  return watched(std::move(source), [&tally](const Records& records) { tally.enter(records); });
}

std::unique_ptr<Stage> make_order_check(Flow& flow, const RecordOrder& order) {
  return std::make_unique<OrderCheck>(flow, order);
}

std::unique_ptr<Stage> make_leaving_stage(Flow& flow, RecordTally& tally) {
  return std::make_unique<TallyStage>(flow, [&tally](const Records& records) { tally.leave(records); });
}

std::unique_ptr<Stage> make_entering_stage(Flow& flow, RecordTally& tally) {
  return std::make_unique<TallyStage>(flow, [&tally](const Records& records) { tally.enter(records); });
}

}  // namespace vastsort
