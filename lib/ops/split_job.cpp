#include "ops/split_job.hpp"

#include "format/keyed_rows.hpp"
#include "ops/job_output.hpp"
#include "ops/part_writer.hpp"

namespace vastsort {
namespace {

struct PartCounter final : PartSink {
  Deferred append(ConstBytes /*bytes*/, std::uint64_t count) override {
    records.back() += count;
    return {};
  }
  Deferred begin_next_part() override {
    records.push_back(0);
    return {};
  }

  std::vector<std::uint64_t> records{0};
};

std::uint64_t bytes_of_rows(const StringLayout layout, const Records& records) {
  std::uint64_t bytes = records.bytes().size() - records.count() * layout.trailer_size();
  for (std::size_t i = 0; layout.has_key && i < records.count(); ++i) bytes -= layout.key_size(records[i]);
  return bytes;
}

/// Only a guess, by which to choose how parts are written.
std::uint64_t usual_part_bytes(const ExternalSort& sort, const SplitRule& rule) {
  if (!rule.parts) return rule.size;
  if (rule.unit == SplitRule::Unit::bytes) return rule.size / *rule.parts;
  return rule.size / *rule.parts *
         std::max<std::size_t>(sort.context().forms.output_size(), weight_of_offset);
}

}  // namespace

SplitJob::SplitJob(Job& job, const std::string& pattern, const OutputFormat& format)
    : options_(job.options()),
      format_(format),
      output_(pattern, options_.split != 0 ? std::optional(options_.split) : std::nullopt, options_.sync),
      compressors_(reserve_for_compressors(job, format.compression)) {}

void SplitJob::measure_rows(SortRequest& request) {
  const RecordForms& forms = request.forms;
  measures_rows_ = options_.split != 0 && forms.output_size() == 0 && !forms.shuffle &&
                   !forms.drops_records() && !forms.filters();
  if (!measures_rows_) return;
  request.repeatable = false;  // Rows that were read again would count twice.
  request.open_input = [this, layout = forms.rows->layout(), open = request.open_input](std::uint64_t first) {
    return watched(open(first),
                   [=, this](const Records& rows) { row_bytes_ += bytes_of_rows(layout, rows); });
  };
}

SplitRule SplitJob::rule_for(ExternalSort& sort) const {
  using enum SplitRule::Unit;
  if (options_.split == 0) return {bytes, options_.split_size};
  if (measures_rows_) return {bytes, row_bytes_, options_.split};
  const std::size_t record_size = format_.text ? 0 : sort.context().forms.output_size();
  const std::optional<std::uint64_t> kept = sort.output_records();
  if (kept && record_size != 0) return {bytes, *kept * record_size, options_.split};
  // The parts of files that are shuffled with one seed must stay aligned, as the files do.
  if (kept && options_.shuffle) return {records, *kept, options_.split};
  CountingSink nowhere;
  const std::uint64_t count = sort.write({nowhere, format_}, Reading::keep);
  return options_.shuffle ? SplitRule{records, count, options_.split}
                          : SplitRule{bytes, nowhere.bytes(), options_.split};
}

std::uint64_t SplitJob::write(ExternalSort& sort) {
  const SplitRule rule = rule_for(sort);
  PartCounter counter;
  if (format_.header_holds_count && format_.compression.codec != Codec::none) {
    sort.write({SplitDestination{&counter, rule}, format_}, Reading::keep);
  }
  const SortContext& context = sort.context();
  PartWriter writer(output_, context.plan,
                    {format_, compressors_.bytes(), usual_part_bytes(sort, rule),
                     context.bypasses_cache(sort.size().weight.value_or(0)), std::move(counter.records)});
  const std::uint64_t written = sort.write({SplitDestination{&writer, rule}, format_});
  writer.finish(options_.split);
  return written;
}

}  // namespace vastsort
