#include "sort/sequences.hpp"

#include "runtime/pool.hpp"
#include "sort/conversions.hpp"

namespace vastsort {
namespace {

/// Makes a slice for each claim. A merge never claims while its own slices use the scratch.
class SliceSource final : public Source {
 public:
  SliceSource(SortContext& context, SliceStream slices, const SourceSize& size)
      : context_(context), slices_(std::move(slices)), size_(size), next_(slices_()) {}

  SourceSize size() const override { return size_; }
  bool at_end() override { return !next_; }

  std::size_t least_capacity() const override {
    return context_.slice_weight(*context_.forms.record_order) + slack_bytes;
  }

  Claim claim(RecordBuffer& buffer) override {
    if (!next_) return {};
    Slice slice = std::exchange(next_, slices_());
    return {[this, &buffer, slice = std::move(slice)] {
      const auto slot = slots_.borrow([&] { return std::make_unique<std::size_t>(slots_made_++); });
      const Records records = slice.make(*slot);
      if (slice.is_heavy) return records;  // It lies in the chunk.
      buffer.append(records);
      return buffer.records();
    }};
  }

 private:
  SortContext& context_;
  SliceStream slices_;
  SourceSize size_;
  Slice next_;
  Pool<std::size_t> slots_;
  std::atomic<std::size_t> slots_made_ = 0;
};

class ResidentChunk final : public SortedSequence {
 public:
  ResidentChunk(SortContext& context, std::unique_ptr<ChunkSorter> sorter, const SourceSize& size)
      : context_(context), sorter_(std::move(sorter)), size_(size) {}

  SourceSize size() const override { return size_; }

  std::unique_ptr<Source> open(Reading /*reading*/, std::uint64_t /*ahead_bytes*/) override {
    return std::make_unique<SliceSource>(context_, sorter_->slices(), size_);
  }

 private:
  SortContext& context_;
  std::unique_ptr<ChunkSorter> sorter_;
  SourceSize size_;
};

class SortedInput final : public SortedSequence {
 public:
  SortedInput(MergedInputs& inputs, std::size_t input) : inputs_(inputs), input_(input) {}

  SourceSize size() const override {
    return size_as_chunk_records(inputs_.files.size_of(input_), inputs_.context.forms);
  }
  std::string input_name() const override { return inputs_.files.name(input_); }

  std::unique_ptr<Source> open(Reading /*reading*/, std::uint64_t /*ahead_bytes*/) override {
    const RecordForms& forms = inputs_.context.forms;
    const std::uint64_t position = forms.indexed ? inputs_.first_position_of(input_) : 0;
    std::atomic<std::uint64_t>& count = inputs_.records_read[input_];
    count = 0;
    auto input = watched(inputs_.files.open_one(input_, position),
                         [&count](const Records& records) { count += records.count(); });
    return entered_in(inputs_.tally, as_groups(as_chunk_records(std::move(input), forms, position), forms),
                      forms);
  }

 private:
  MergedInputs& inputs_;
  std::size_t input_;
};

}  // namespace

std::unique_ptr<SortedSequence> resident_chunk(SortContext& context, std::unique_ptr<ChunkSorter> sorter,
                                               const SourceSize& size) {
  assert(!sorter->is_device() && !context.forms.accumulates());
  return std::make_unique<ResidentChunk>(context, std::move(sorter), size);
}

std::uint64_t MergedInputs::first_position_of(std::size_t input) const {
  std::uint64_t position = 0;
  for (std::size_t earlier = 0; earlier < input; ++earlier) {
    position += files.size_of(earlier).records.value_or(records_read[earlier]);
  }
  return position;
}

std::unique_ptr<SortedSequence> sorted_input(MergedInputs& inputs, std::size_t input) {
  return std::make_unique<SortedInput>(inputs, input);
}

}  // namespace vastsort
