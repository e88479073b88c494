#include "stages/drain.hpp"

#include <algorithm>
#include <utility>

#include "runtime/message.hpp"
#include "runtime/pipeline.hpp"
#include "stages/groups.hpp"

namespace vastsort {
namespace {

[[noreturn]] void fail_disorder() {
  fail("--verify failed: the sort put records out of order");
}

}  // namespace

Drain::Drain(Workspace& workspace, const KeyOrder& order, Ledger& ledger, Destination destination,
             bool reports_progress)
    : workspace_(workspace),
      shape_(workspace.shape),
      order_(order),
      ledger_(ledger),
      destination_(destination),
      reports_progress_(reports_progress),
      // Records that all come back unchanged can be counted when they leave for good.
      counts_leavers_(shape_.verified && (!destination.comes_back || shape_.drops_records())),
      lanes_(workspace.plan.lanes) {}

void Drain::pour(const SliceStream& next, std::size_t most_lanes) {
  const auto append = [&](std::size_t lane) {
    lanes_[lane].write = destination_.sink.append(lanes_[lane].records);
  };
  const bool formats =
      (counts_leavers_ && destination_.comes_back) ||
      (destination_.output && (destination_.output->text || shape_.output_size() != shape_.group_size()));
  std::vector<Stage> stages{{false, [&](std::size_t lane) { make(lane); }}, {true, [&](std::size_t lane) {
                                                                               join_to_previous(lane);
                                                                               apply_limit(lanes_[lane]);
                                                                               if (!formats) append(lane);
                                                                             }}};
  if (formats) {
    stages.push_back({false, [&](std::size_t lane) { format(lane); }});
    stages.push_back({true, append});
  }
  stages.push_back({false, [&](std::size_t lane) { std::exchange(lanes_[lane].write, {})(); }});
  run_pipeline(
      std::min(lanes_.size(), most_lanes),
      [&](std::size_t lane) { return wants_more() && (lanes_[lane].slice = next()); }, stages);
}

void Drain::make(std::size_t lane) {
  ConstBytes records = std::exchange(lanes_[lane].slice, {})(lane);
  const std::size_t count = records.size() / order_.record_size();
  if (shape_.verified && order_.first_disorder(records.data(), count) < count) fail_disorder();
  if (counts_leavers_) ledger_.leave(records, order_.record_size());
  if (shape_.grouped) {
    // Room is left in front for the group that the slice before holds back.
    const SliceSorter& buffers = workspace_.lane(lane);
    records =
        collapse(shape_, order_, records, buffers.spare().data() + shape_.group_size(), buffers.numbers());
  }
  lanes_[lane].records = records;
  workspace_.job.advance(reports_progress_ ? count * shape_.input_size : 0);
}

void Drain::join_to_previous(std::size_t lane) {
  ConstBytes& records = lanes_[lane].records;
  if (records.empty() || !(shape_.grouped || shape_.verified)) return;
  const std::size_t size = shape_.group_size();
  const int sign = previous_.empty() ? -1 : shape_.group_order->compare(previous_.data(), records.data());
  if (sign > 0 && shape_.verified) fail_disorder();
  const bool continues = shape_.grouped && sign == 0;

  if (shape_.accumulates() && !previous_.empty()) {
    if (continues) add_group(shape_, records.data(), previous_.data());
    const Bytes joined =
        workspace_.lane(lane).spare().first(size + records.size()).subspan(continues ? size : 0);
    std::ranges::copy(previous_, joined.begin());
    records = joined;
  }
  previous_.assign(records.end() - size, records.end());
  if (shape_.accumulates()) {
    records = records.first(records.size() - size);
  } else if (continues) {
    records = records.subspan(size);
  }
}

void Drain::apply_limit(Lane& lane) {
  std::uint64_t count = lane.records.size() / shape_.group_size();
  if (shape_.limit && count >= *shape_.limit - written_) {
    count = *shape_.limit - written_;
    limit_reached_ = true;
  }
  lane.records = lane.records.first(count * shape_.group_size());
  written_ += count;
}

void Drain::format(std::size_t number) {
  Lane& lane = lanes_[number];
  if (counts_leavers_ && destination_.comes_back) ledger_.enter(lane.records, shape_.group_size());
  if (!destination_.output) return;
  lane.records = finish_groups(shape_, lane.records, workspace_.lane(number).result().data());
  if (!destination_.output->text) return;
  lane.text.clear();
  destination_.output->text(lane.records.data(), lane.records.size() / shape_.output_size(), lane.text);
  lane.records = std::as_bytes(std::span(lane.text));
}

std::uint64_t Drain::close() {
  if (shape_.accumulates()) {
    lanes_[0].records = previous_;
    apply_limit(lanes_[0]);
    format(0);
    destination_.sink.append(lanes_[0].records)();
  }
  return written_;
}

}  // namespace vastsort
