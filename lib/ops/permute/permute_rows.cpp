// Rows of text cannot be found by their position. So the input is read straight through, each row that the
// index picks gets its place in the output as a key, and the rows are sorted by that.

#include <bit>
#include <climits>

#include "ops/permute/permute_input.hpp"
#include "ops/permute/picks.hpp"
#include "record/record_copy.hpp"
#include "record/string_order.hpp"
#include "sort/sorted_output.hpp"

namespace vastsort {
namespace {

constexpr StringLayout placed_row{.has_key = true, .compares_payload = false};

std::uint32_t key_size_for(std::uint64_t places) {
  return static_cast<std::uint32_t>(divide_up(std::bit_width(places | 1), CHAR_BIT));
}

/// The picked rows are taken to be as long as the input's are on average.
SourceSize size_of_placed_rows(const SourceSize& input, std::uint64_t places) {
  if (!input.weight || !input.input_bytes) return {};
  const std::uint64_t input_rows = left_after(*input.weight, *input.input_bytes) / weight_of_offset;
  const double share =
      static_cast<double>(places) / static_cast<double>(std::max<std::uint64_t>(input_rows, 1));
  const auto row_bytes = static_cast<std::uint64_t>(share * static_cast<double>(*input.input_bytes));
  const std::uint64_t bytes = row_bytes + places * (key_size_for(places) + placed_row.trailer_size());
  return {.input_bytes = input.input_bytes,
          .weight = bytes + places * weight_of_offset,
          .memory = bytes + places * sizeof(std::uint32_t)};
}

/// Gives each pick's row, under the key of its place. Fails unless the index suits the input.
class PlacedRows final : public Source {
 public:
  PlacedRows(Job& job, InputSet& inputs, Picks& picks, Positions positions, std::uint64_t places)
      : job_(job),
        picks_(picks),
        positions_(std::move(positions)),
        places_(places),
        size_(size_of_placed_rows(inputs.total_size(), places)),
        reader_(inputs.open_all(), tuning::batch_bytes) {}

  SourceSize size() const override { return size_; }
  bool at_end() override { return positions_.input_records.has_value(); }
  std::size_t unfinished_weight() const override {
    return std::max(reader_.unfinished_weight(), heavy_row_bytes_);
  }

  Claim claim(RecordBuffer& buffer) override {
    if (at_end()) return {};
    // One long row may be picked again and again, and there is no memory for a copy in every slot.
    if (!heavy_claim_.expired()) return {[] { return Records(); }};
    fill(buffer);
    const Records records = buffer.records();
    const auto lifetime = records.weight() > buffer.capacity() ? std::make_shared<bool>() : nullptr;
    heavy_claim_ = lifetime;
    return {[records, lifetime] { return records; }, records.weight()};
  }

 private:
  /// It stops before a long row, so that the chunk can make room for that.
  void fill(RecordBuffer& buffer) {
    const std::size_t added_weight = key_size_ + placed_row.trailer_size() + weight_of_offset;
    const std::size_t capacity = left_after(buffer.capacity(), 2 * slack_bytes);
    bool is_announced = std::exchange(heavy_row_bytes_, 0) > 0;
    std::size_t weight = 0;
    while (!at_end()) {
      if (picks_.empty() || picks_.front().position - first_row_ >= rows_.count()) {
        read_batch();
        if (reader_.unfinished_weight() > 0) return;
        continue;
      }
      const Pick pick = picks_.front();
      if (positions_.is_permutation && picks_.front_is_repeated()) refuse_repeated(pick.position);
      if (pick.place < places_) {
        const ConstBytes row = rows_[pick.position - first_row_];
        weight += row.size() + added_weight;
        if (weight > capacity && !std::exchange(is_announced, false)) {
          if (row.size() + added_weight > capacity) heavy_row_bytes_ = row.size();
          return;
        }
        append(pick.place, row, buffer);
      }
      picks_.pop();
    }
  }

  /// The whole input is read even if no more of it is picked, since its length or damage can fail the job.
  void read_batch() {
    first_row_ += rows_.count();
    const std::optional<Records> rows = reader_.next();
    rows_ = rows.value_or(Records());
    job_.advance(reader_.input_bytes());
    if (rows) return;
    positions_.input_records = job_.stats().records = first_row_;
    positions_.require_right_count();
    if (picks_.empty() || picks_.front().position < first_row_) return;
    const Pick beyond = picks_.front();
    const std::uint64_t entry = positions_.is_backwards ? positions_.count - 1 - beyond.place : beyond.place;
    positions_.fail_out_of_range(entry, std::to_string(beyond.position));
  }

  /// An index of the wrong length is the likelier mistake, so that is looked for first.
  [[noreturn]] void refuse_repeated(std::uint64_t position) {
    while (!at_end()) read_batch();
    positions_.fail_repeated(position);
  }

  void append(std::uint64_t place, ConstBytes row, RecordBuffer& to) const {
    ByteBuilder& bytes = to.bytes();
    char* end = bytes.room(sizeof place + row.size() + sizeof key_size_);
    const std::uint64_t key = __builtin_bswap64(place << CHAR_BIT * (sizeof place - key_size_));
    std::memcpy(end, &key, sizeof key);
    end += key_size_;
    copy_with_slack(end, row.data(), row.size());
    end += row.size();
    std::memcpy(end, &key_size_, sizeof key_size_);
    bytes.keep_until(end + sizeof key_size_);
    to.append_ends(1)[0] = static_cast<std::uint32_t>(bytes.size());
  }

  Job& job_;
  Picks& picks_;
  Positions positions_;         // It learns the number of rows at their end.
  const std::uint64_t places_;  // How many rows the output has.
  const std::uint32_t key_size_ = key_size_for(places_);
  const SourceSize size_;
  BatchReader reader_;
  Records rows_;
  std::uint64_t first_row_ = 0;      // The position of the first of rows_.
  std::size_t heavy_row_bytes_ = 0;  // Of the next row, if it needs a claim to itself.
  std::weak_ptr<bool> heavy_claim_;
};

}  // namespace

void permute_rows(Job& job, IndexReader& index, InputSet& inputs, OutputFile& output,
                  const OutputFormat& format) {
  index.load();
  const Positions positions = index.positions(std::nullopt);
  Picks picks(job, positions);
  index.release();

  RecordForms forms(inputs.format(), Options{});
  forms.record_order = forms.group_order = std::make_shared<StringOrder>(placed_row);
  forms.keys_follow_from_rows = false;
  const std::uint64_t places = std::min(positions.count, job.options().limit.value_or(positions.count));
  const auto open = [&]([[maybe_unused]] std::uint64_t first) {
    assert(first == 0);
    return std::make_unique<PlacedRows>(job, inputs, picks, positions, places);
  };
  const SortRequest request{.forms = forms,
                            .input_size = size_of_placed_rows(inputs.total_size(), places),
                            .open_input = open,
                            .output = &output};
  run_sort(job, request,
           [&](ExternalSort& sort) { job.stats().output_records = write_with_header(sort, output, format); });
}

}  // namespace vastsort
