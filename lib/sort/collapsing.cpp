#include "sort/collapsing.hpp"

#include <deque>
#include <unordered_set>

#include "cpu/repeat_table.hpp"
#include "format/keyed_rows.hpp"
#include "plan/tuning.hpp"
#include "sort/staged_source.hpp"

namespace vastsort {
namespace {

class CollapsingSource final : public StagedSource {
 public:
  CollapsingSource(std::unique_ptr<Source> inner, const RecordForms& forms, std::size_t table_bytes,
                   std::atomic<std::uint64_t>& records_read)
      : StagedSource(std::move(inner)),
        totals_size_(forms.totals_size),
        table_bytes_(table_bytes),
        records_read_(records_read) {
    assert(inner_->needs_framing());  // That makes readers ask at_end() when a claim comes back empty.
  }

  Claim claim(RecordBuffer& buffer) override {
    if (is_emptying_tables_) {
      Claim claim = at_end() ? Claim() : kept_.front().claim(buffer);
      claim.input_bytes = 0;
      return claim;
    }
    std::shared_ptr<Staging> staging =
        borrow_staging(buffer.capacity() / (weight_of_offset + totals_size_) * weight_of_offset);
    Claim claim = inner_->claim(staging->buffer);
    if (!claim) return claim;
    claim.weight = buffer.capacity();
    claim.finish = [this, &buffer, staging = std::move(staging), finish = std::move(claim.finish)]() mutable {
      const Records records = finish();
      records_read_ += records.count();
      (*idle_tables_.borrow([this] { return add_table(); }))->absorb(records, buffer);
      if (records.weight() > buffer.capacity()) staging->buffer.release();
      staging.reset();
      return buffer.records();
    };
    return claim;
  }

  bool at_end() override {
    if (!is_emptying_tables_) {
      if (!inner_->at_end()) return false;
      is_emptying_tables_ = true;
      for (const RepeatTable& table : tables_) kept_.emplace_back(table.kept());
    }
    while (!kept_.empty() && kept_.front().at_end()) kept_.pop_front();
    return kept_.empty();
  }

 private:
  std::unique_ptr<RepeatTable*> add_table() {
    const std::lock_guard lock(mutex_);
    return std::make_unique<RepeatTable*>(&tables_.emplace_back(table_bytes_, totals_size_ != 0));
  }

  const std::size_t totals_size_;
  const std::size_t table_bytes_;
  std::atomic<std::uint64_t>& records_read_;
  std::mutex mutex_;
  std::deque<RepeatTable> tables_;
  Pool<RepeatTable*> idle_tables_;
  bool is_emptying_tables_ = false;
  std::deque<MemorySource> kept_;
};

}  // namespace

bool collapsing_pays(const RecordForms& forms, std::string_view first_rows) {
  // --verify should see every line, and filters by count need them all.
  const bool can_collapse = forms.rows && forms.rows->layout().compares_payload && forms.grouped &&
                            !forms.groups_late() && !forms.filters() && !forms.verified;
  if (!can_collapse) return false;
  std::vector<std::uint32_t> ends(tuning::rows_sampled_for_repeats);
  ends.resize(forms.rows->format().find_rows(first_rows, ends));
  std::unordered_set<std::string_view> distinct;
  for (std::uint32_t start = 0; const std::uint32_t end : ends) {
    distinct.insert(first_rows.substr(start, end - start));
    start = end;
  }
  return ends.size() - distinct.size() > ends.size() / tuning::rows_per_repeat_worth_collapsing;
}

std::unique_ptr<Source> collapsed(std::unique_ptr<Source> records, const RecordForms& forms,
                                  std::size_t table_bytes, std::atomic<std::uint64_t>& records_read) {
  return std::make_unique<CollapsingSource>(std::move(records), forms, table_bytes, records_read);
}

}  // namespace vastsort
