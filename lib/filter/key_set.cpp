#include "filter/key_set.hpp"

#include "format/keyed_rows.hpp"
#include "plan/tuning.hpp"

namespace vastsort {
namespace {

/// A set sorts nothing, so its plan only has to give the size of frames.
Workload workload_of_a_set(Job& job, const RecordForms& forms) {
  Workload load = workload_of(job, forms, {.records = 0});
  load.budget =
      std::min(job.budget().total() / tuning::budget_per_key_set_byte, tuning::most_key_set_plan_bytes);
  load.threads = 1;
  load.run_compression = RunCompression::never;
  load.needs_io_buffers = false;
  return load;
}

RecordForms with_keys_stored(RecordForms forms) {
  if (forms.rows && forms.rows->layout().has_key) forms.keys_follow_from_rows = false;
  return forms;
}

/// Leaves only the keys of rows that have them.
class RowDropper final : public Stage {
 public:
  RowDropper(Flow& flow, const StringLayout& layout) : flow_(flow), layout_(layout) {
    assert(layout.has_key && layout.totals_size == 0);
  }

  std::vector<Step> steps() override {
    return {parallel_step([this](std::size_t slot) {
      Records& records = flow_.slices[slot];
      if (records.empty()) return;
      RecordBuffer& keys = flow_.context.scratch(slot).other_than(records);
      append_keys(records, keys);
      records = keys.records();
    })};
  }

 private:
  void append_keys(const Records records, RecordBuffer& to) const {
    const StringLayout layout = layout_;
    const std::span<std::uint32_t> ends = to.append_ends(records.count());
    char* const start = to.bytes().room(records.bytes().size());
    std::uint32_t end = 0;
    for (std::size_t i = 0; i < records.count(); ++i) {
      const auto size = static_cast<std::uint32_t>(layout.key_size(records[i]));
      copy_with_slack(start + end, records[i].data(), size);
      std::memcpy(start + end + size, &size, sizeof size);
      ends[i] = end += size + sizeof size;
    }
    to.bytes().keep_until(start + end);
  }

  Flow& flow_;
  const StringLayout layout_;
};

}  // namespace

KeySet::KeySet(Job& job, const RecordForms& forms, std::uint64_t kept_free)
    : context_(job, with_keys_stored(forms), workload_of_a_set(job, forms)),
      keys_(forms),
      store_(context_),
      run_(store_),
      index_reservation_(job.budget().reserve(job.budget().available() / tuning::budget_per_set_index_byte)) {
  store_.memory().keep_free(kept_free);
}

Destination KeySet::as_destination() {
  Destination destination = Destination::for_good(*this);
  if (const std::optional<StringLayout>& text = keys_.text_layout(); text && text->has_key) {
    destination.filters.emplace_back(
        [layout = *text](Flow& flow) { return std::make_unique<RowDropper>(flow, layout); });
  }
  return destination;
}

Deferred KeySet::append(const Records& records) {
  std::vector<Deferred> writes;
  for (Records left = records; !left.empty();) {
    const Records frame = left.first_by_weight(context_.plan.frame_bytes);
    note_frame(frame);
    writes.push_back(run_.append(frame));
    left = left.after(frame.count());
  }
  return [writes = std::move(writes)] {
    for (const Deferred& write : writes) write();
  };
}

void KeySet::finish() {
  index_reservation_.shrink_to(index_bytes_);
  if (!has_heavy_record()) return;
  heavy_reservation_ = context_.job.budget().reserve(tuning::copies_of_a_heavy_frame * run_.heaviest_claim());
}

void KeySet::note_frame(const Records& records) {
  const ConstBytes key = keys_.key_of(records.front());
  const std::uint64_t most_bytes = std::max(index_reservation_.bytes(), tuning::least_set_index_bytes);
  if (frames_in_section_ >= frames_per_section_ && key.size() <= most_bytes / 2) {
    sections_.push_back({run_.records(), std::string(text_of(key))});
    index_bytes_ += 2 * sizeof(Section) + key.size();  // A vector grows by doubling.
    frames_in_section_ = 0;
    if (index_bytes_ > most_bytes) thin_out_index();
  }
  ++frames_in_section_;
}

void KeySet::thin_out_index() {
  std::vector<Section> kept;
  index_bytes_ = 0;
  for (std::size_t i = 0; i < sections_.size(); i += 2) {
    index_bytes_ += 2 * sizeof(Section) + sections_[i].first_key.size();
    kept.push_back(std::move(sections_[i]));
  }
  sections_ = std::move(kept);
  frames_per_section_ *= 2;
}

std::size_t KeySet::section_for(ConstBytes key) const {
  const auto starts_by_then = [&](const Section& section) {
    return keys_.compare(bytes_of(section.first_key), key) <= 0;
  };
  return std::partition_point(sections_.begin() + 1, sections_.end(), starts_by_then) - sections_.begin() - 1;
}

std::unique_ptr<Source> KeySet::open_section(std::size_t section) {
  const std::uint64_t first = sections_[section].first_record;
  const std::uint64_t end =
      section + 1 < sections_.size() ? sections_[section + 1].first_record : run_.records();
  return run_.open_range(first, end - first, Reading::keep, 0);
}

Records KeySet::Cursor::from(ConstBytes key) {
  const GroupKeys& keys = set_.keys_;
  while (held_.empty() || keys.compare(keys.key_of(held_.back()), key) < 0) {
    if (!read_towards(key)) return {};
  }
  held_ = held_.after(keys.count_before(held_, key, false));
  return held_;
}

bool KeySet::Cursor::read_towards(ConstBytes key) {
  held_ = {};
  claim_ = {};
  std::size_t section = std::max(set_.section_for(key), section_);
  if (source_ && section == section_ && source_->at_end()) ++section;
  if (section == set_.sections_.size()) return false;
  if (!source_ || section != section_) source_ = set_.open_section(section);
  section_ = section;
  buffer_.clear();
  claim_ = source_->claim(buffer_);
  if (claim_) held_ = claim_.complete();
  return true;
}

}  // namespace vastsort
