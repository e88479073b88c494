// --dump and --generate: a source goes to the output as it is.
#include "chunk/device_chunk_sorter.hpp"
#include "format/binary/layout_options.hpp"
#include "format/output_name.hpp"
#include "ops/input_resources.hpp"
#include "ops/job_output.hpp"
#include "ops/modes.hpp"
#include "ops/operation.hpp"
#include "ops/test_records.hpp"
#include "ops/write_in_order.hpp"
#include "runtime/message.hpp"
#include "sort/sorted_output.hpp"

namespace vastsort {
namespace {

/// A format with a header needs a source that knows its size.
Stats copy_records(Job& job, Source& source, std::size_t stride, const OutputFormat& format,
                   const std::string& path, std::string_view phase, const InputSet* inputs = nullptr) {
  require_named_device(job);
  const SourceSize size = source.size();
  const JobOutput output(job, path, format.is_binary, format.compression);
  job.begin_phase(phase, size.input_bytes);
  announce(*output, format, stride, size.records);
  if (format.header) output->append(bytes_of(format.header(size.records.value_or(0))))();
  job.stats().records = write_in_order(job, source, stride, *output, format);
  output->prepare();
  if (inputs) inputs->require_unchanged();
  output->commit();
  job.stats().output_records = job.stats().records;
  return job.finish();
}

}  // namespace

Stats dump_files(const std::vector<std::string>& inputs, const std::string& output, const Options& options) {
  if (options.to != Format::automatic && options.to != Format::text) {
    fail("--dump writes text, so it cannot be used with --to {}", options.to == Format::npy ? "npy" : "raw");
  }
  check_output_name(output, Written::dump, options.to == Format::text);
  keep_report_off_inputs("--dump", inputs, output);
  Job job(options, output);
  InputSet input_set(inputs, options, input_resources(job, output));
  require_binary(input_set, "--dump");
  const OutputFormat format =
      output_format(input_set.format(), {.to = Format::text, .compress = options.compress}, output);
  return copy_records(job, *input_set.open_all(), input_set.format().layout.record_size, format, output,
                      "dumping", &input_set);
}

Stats generate_file(const GenerateRequest& request, const std::string& output, const Options& options) {
  Job job(options, output);
  if (!described_record(options)) {
    fail(
        "--generate writes binary records, which need a layout: give --type (as in -t u64), --record-size or "
        "--fields");
  }
  const InputFormat format = raw_format(options);
  if (request.records > (INT64_MAX - max_header_size) / format.layout.record_size) {
    fail("--generate: {} records are more than a file can hold", request.records);
  }
  const bool ordered = request.distribution >= Distribution::sorted;
  if (options.reverse && !ordered)
    fail("--reverse has no effect on --generate without a sorted --distribution");
  const TestRecords records(format.layout, request);
  const std::size_t stride = format.layout.record_size;
  MadeSource source(request.records, stride, [&](std::uint64_t first, Bytes to) -> Deferred {
    return [&records, first, to] { records.fill(first, to); };
  });
  return copy_records(job, source, stride, output_format(format, options, output), output, "generating");
}

}  // namespace vastsort
