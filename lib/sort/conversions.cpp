#include "sort/conversions.hpp"

#include <utility>

#include "record/numbered_records.hpp"
#include "record/record_copy.hpp"
#include "sort/staged_source.hpp"
#include "stages/totals.hpp"

namespace vastsort {
namespace {

class ConvertedSource final : public StagedSource {
 public:
  ConvertedSource(std::unique_ptr<Source> inner, std::size_t old_size, std::size_t new_size,
                  Conversion convert)
      : StagedSource(std::move(inner)),
        old_size_(old_size),
        new_size_(new_size),
        convert_(std::move(convert)) {
    assert(inner_->least_capacity() == 0);
  }

  SourceSize size() const override { return SourceSize::of(inner_->size().records, new_size_, old_size_); }

  Claim claim(RecordBuffer& buffer) override {
    // Staging takes no more than the buffer does, so records that shrink come in short claims.
    const std::size_t most = std::max<std::size_t>(buffer.capacity() / std::max(new_size_, old_size_), 1);
    std::shared_ptr<Staging> staging = borrow_staging(most * old_size_);
    Claim claim = inner_->claim(staging->buffer);
    if (!claim) return claim;
    const std::size_t count = claim.weight / old_size_;
    claim.weight = count * new_size_;
    claim.finish = [this, &buffer, staging = std::move(staging), finish = std::move(claim.finish),
                    first = std::exchange(position_, position_ + count)]() mutable {
      const Records records = finish();
      convert_(records, first, buffer.append_unset(records.count(), new_size_).data());
      staging.reset();
      return buffer.records();
    };
    return claim;
  }

 private:
  const std::size_t old_size_;
  const std::size_t new_size_;
  const Conversion convert_;
  std::uint64_t position_ = 0;
};

class LoneGroupSource final : public StagedSource {
 public:
  LoneGroupSource(std::unique_ptr<Source> inner, const RecordForms& forms)
      : StagedSource(std::move(inner)), forms_(forms) {}

  SourceSize size() const override {
    SourceSize size = inner_->size();
    if (size.weight) size.weight = size.memory = weight_as_groups(*size.weight);
    return size;
  }

  Claim claim(RecordBuffer& buffer) override {
    const std::size_t most = buffer.capacity() / forms_.group_order->least_weight();
    std::shared_ptr<Staging> staging = borrow_staging(most * forms_.record_order->least_weight());
    Claim claim = inner_->claim(staging->buffer);
    if (!claim) return claim;
    claim.weight = weight_as_groups(claim.weight);
    claim.finish = [this, &buffer, staging = std::move(staging), finish = std::move(claim.finish)]() mutable {
      append_lone_groups(forms_, finish(), buffer);
      staging->buffer.release();
      staging.reset();
      return buffer.records();
    };
    return claim;
  }

 private:
  std::uint64_t weight_as_groups(std::uint64_t weight) const {
    return weight / forms_.record_order->least_weight() * forms_.group_order->least_weight();
  }

  const RecordForms& forms_;
};

/// The key is followed by the record, or if `indexed` by its position.
Conversion shuffling(ShuffleKeys keys, bool indexed, std::uint64_t first_position) {
  return [=](const Records& records, std::uint64_t first, std::byte* to) {
    const std::uint64_t start = first_position + first;
    with_record_copy(indexed ? sizeof start : records.stride(),
                     [=, from = records.data(), count = records.count()](auto copy) {
                       const std::size_t size = sizeof start + copy.size;
                       for (std::size_t i = 0; i < count; ++i) {
                         std::byte* const record = to + i * size;
                         store_u64(record, keys(start + i));
                         indexed ? store_u64(record + sizeof start, start + i)
                                 : copy(record + sizeof start, from + i * copy.size);
                       }
                     });
  };
}

bool needs_conversion(const RecordForms& forms) {
  return forms.indexed_keys || (forms.shuffle && !forms.rows);
}

}  // namespace

std::unique_ptr<Source> converted(std::unique_ptr<Source> records, std::size_t old_size, std::size_t new_size,
                                  Conversion convert) {
  return std::make_unique<ConvertedSource>(std::move(records), old_size, new_size, std::move(convert));
}

std::unique_ptr<Source> as_chunk_records(std::unique_ptr<Source> input, const RecordForms& forms,
                                         std::uint64_t first_position) {
  if (!needs_conversion(forms)) return input;
  if (forms.shuffle) {
    return converted(std::move(input), forms.input_size, forms.record_order->stride(),
                     shuffling(*forms.shuffle, forms.indexed, first_position));
  }
  const auto convert = [keys = *forms.indexed_keys, first_position](const Records& records,
                                                                    std::uint64_t first, std::byte* to) {
    const auto keys_at = [from = records.data() + keys.offset, stride = records.stride()](std::size_t i) {
      return from + i * stride;
    };
    const auto position_of = [start = first_position + first](std::size_t i) { return start + i; };
    write_numbered_records(records.count(), keys.size, keys_at, position_of, to);
  };
  return converted(std::move(input), forms.input_size, forms.record_order->stride(), convert);
}

SourceSize size_as_chunk_records(const SourceSize& input, const RecordForms& forms) {
  return needs_conversion(forms)
             ? SourceSize::of(input.records, forms.record_order->stride(), forms.input_size)
             : input;
}

std::unique_ptr<Source> as_groups(std::unique_ptr<Source> records, const RecordForms& forms) {
  if (!forms.accumulates()) return records;
  return std::make_unique<LoneGroupSource>(std::move(records), forms);
}

}  // namespace vastsort
