#include "stages/encoding.hpp"

#include "format/keyed_rows.hpp"
#include "record/record_copy.hpp"
#include "stages/totals.hpp"

namespace vastsort {
namespace {

const StringLayout& string_layout(const RecordForms& forms) {
  return static_cast<const StringOrder&>(*forms.group_order).layout();
}

/// The kept bytes end where the count starts, so an output record is one stretch of its group.
void append_kept_parts(const RecordForms& forms, const Records& groups, RecordBuffer& to) {
  with_record_copy(forms.output_size(), [&](auto copy) {
    std::byte* place = to.append_unset(groups.count(), copy.size).data();
    const std::byte* from = groups.data() + forms.kept.offset;
    const std::size_t stride = groups.stride();
    for (std::size_t i = 0, count = groups.count(); i < count; ++i)
      copy(place + i * copy.size, from + i * stride);
  });
}

void append_positions(const RecordForms& forms, const Records& groups, RecordBuffer& to) {
  const std::size_t size = forms.output_size();
  std::byte* place = to.append_unset(groups.count(), size).data();
  for (std::size_t i = 0; i < groups.count(); ++i, place += size) {
    store_u64(place, load_u64(string_layout(forms).payload(groups[i]).data()));
    if (forms.counted) store_u64(place + sizeof(std::uint64_t), count_in(forms, groups[i]));
  }
}

ConstBytes joined_rows(const RecordForms& forms, const Records groups, ByteBuilder& to) {
  const StringLayout layout = string_layout(forms);
  if (forms.counted) {
    for (std::size_t i = 0; i < groups.count(); ++i) {
      forms.rows->format().append_counted(text_of(layout.payload(groups[i])), count_in(forms, groups[i]), to);
    }
    return bytes_of(to.text());
  }
  if (groups.count() == 1) return layout.payload(groups[0]);  // It may be too large to copy.
  char* end = to.room(groups.bytes().size());
  for (std::size_t i = 0; i < groups.count(); ++i) {
    const ConstBytes row = layout.payload(groups[i]);
    copy_with_slack(end, row.data(), row.size());
    end += row.size();
  }
  to.keep_until(end);
  return bytes_of(to.text());
}

/// A sorter may have made the `stride` less than the forms'; see ChunkSorter::positions().
bool groups_are_output_records(const RecordForms& forms, std::size_t stride) {
  if (forms.rows) return string_layout(forms).trailer_size() == 0;
  return forms.output_size() == stride;
}

Records output_records(const RecordForms& forms, const Records& groups, RecordBuffer& to) {
  if (forms.output_size() == 0) return {joined_rows(forms, groups, to.bytes()), 1};
  require_sums_fit(forms, groups);
  forms.rows ? append_positions(forms, groups, to) : append_kept_parts(forms, groups, to);
  return to.records();
}

class EncodingStage final : public Stage {
 public:
  EncodingStage(Flow& flow, const OutputFormat& format)
      : flow_(flow), forms_(flow.context.forms), format_(format), lines_(flow.slices.size()) {}

  std::vector<Step> steps() override {
    return {parallel_step([this](std::size_t slot) {
      Records& records = flow_.slices[slot];
      if (records.empty()) return;
      records =
          encoded(forms_, format_, records, flow_.context.scratch(slot).other_than(records), lines_[slot]);
    })};
  }

 private:
  Flow& flow_;
  const RecordForms& forms_;
  const OutputFormat& format_;
  std::vector<std::string> lines_;  // Of each slot.
};

}  // namespace

Records encoded(const RecordForms& forms, const OutputFormat& format, const Records& groups,
                RecordBuffer& room, std::string& lines) {
  const Records records =
      groups_are_output_records(forms, groups.stride()) ? groups : output_records(forms, groups, room);
  if (!format.text) return records;
  lines.clear();
  format.text(records.data(), records.count(), lines);
  return {bytes_of(lines), 1};
}

std::unique_ptr<Stage> make_encoding_stage(Flow& flow, const OutputFormat& format) {
  const RecordForms& forms = flow.context.forms;
  if (groups_are_output_records(forms, forms.group_order->stride()) && !format.text) return nullptr;
  return std::make_unique<EncodingStage>(flow, format);
}

}  // namespace vastsort
