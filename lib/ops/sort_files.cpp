#include "ops/input_resources.hpp"
#include "ops/job_output.hpp"
#include "ops/operation.hpp"
#include "sort/sort_job.hpp"
#include "sort/sorted_output.hpp"

namespace vastsort {
namespace {

SortRequest request_to_sort(InputSet& inputs, const RecordForms& forms, const OutputFormat& format,
                            OutputFile& output) {
  const SourceSize size = inputs.total_size();
  const auto open = [&inputs, size](std::uint64_t first) {
    return first == 0 ? inputs.open_all() : inputs.open_range(first, size.records.value() - first);
  };
  return {forms, size, open, inputs.is_rereadable() && size.records, format.longest_line, &output};
}

}  // namespace

Stats sort_files(const std::vector<std::string>& input_paths, const std::string& output_path,
                 const Options& options) {
  check_operation(options, Operation::sort);
  if (options.index) keep_report_off_inputs("--index", input_paths, output_path);
  Job job(options, output_path);
  job.run([&] {
    InputSet inputs(input_paths, options, input_resources(job));
    inputs.expect_output(output_path);
    const OutputFormat format = output_format(inputs.format(), options, output_path);
    const RecordForms forms(inputs.format(), options);
    const JobOutput output(job, output_path, format.is_binary, format.compression);
    announce(*output, format, forms.output_size(), forms.records_kept(inputs.total_size().records));

    const auto write = [&](ExternalSort& sort) {
      job.stats().output_records =
          write_with_header(sort, *output, format, [&] { inputs.append_trailer(*output); });
    };
    const std::uint64_t records = options.merge
                                      ? run_merge(job, inputs, forms, format.longest_line, *output, write)
                                      : run_sort(job, request_to_sort(inputs, forms, format, *output), write);
    job.stats().records = records;
    job.begin_phase("finish", std::nullopt);
    output->prepare();
    inputs.require_unchanged();
    output->commit();
  });
  return job.finish();
}

}  // namespace vastsort
