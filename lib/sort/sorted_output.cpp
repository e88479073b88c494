#include "sort/sorted_output.hpp"

namespace vastsort {

void announce(OutputFile& output, const OutputFormat& format, std::size_t record_size,
              std::optional<std::uint64_t> records) {
  if (!records || record_size == 0 || format.text || format.has_trailer) return;
  output.expect((format.header ? format.header(*records).size() : 0) + *records * record_size);
}

std::uint64_t write_with_header(ExternalSort& sort, OutputFile& output, const OutputFormat& format,
                                const Deferred& append_trailer) {
  const SortContext& context = sort.context();
  std::optional<std::uint64_t> records = sort.output_records();
  if (format.header_holds_count && !records && !output.is_seekable()) {
    CountingSink nowhere;
    const OutputFormat bare;
    records = sort.write({nowhere, bare}, Reading::keep);
  }
  // The merge gives back temporary space as it goes, so what is free now says little about a spilled job.
  if (sort.is_in_memory()) announce(output, format, context.forms.output_size(), records);
  if (context.plan.io_bytes > 0) output.allow_buffers(context.plan.io_bytes);
  if (context.bypasses_cache(sort.size().weight.value_or(0))) output.bypass_cache(context.plan.io_bytes);

  if (format.header) output.append(bytes_of(format.header(records.value_or(0))))();
  const std::uint64_t written = sort.write({output, format});
  if (format.has_trailer) append_trailer();
  if (format.header_holds_count && !records) output.overwrite_start(bytes_of(format.header(written)));
  return written;
}

}  // namespace vastsort
