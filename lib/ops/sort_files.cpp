#include "chunk/device_choice.hpp"
#include "ops/operation.hpp"
#include "sort/sort_job.hpp"

namespace vastsort {
namespace {

void merge_files(Job& job, InputSet& inputs, const Shape& shape, std::size_t line_size, OutputFile& output,
                 const std::function<void(ExternalSort&)>& write) {
  require_named_device(job);
  Workspace workspace(job, shape, demand_of(job, shape, inputs.open_all()->records(), line_size));
  if (workspace.plan.map_output) output.allow_mapping();
  ExternalSort sort(workspace);
  sort.read_sorted(inputs);
  write(sort);
  job.stats().records = sort.records_read();
}

}  // namespace

Stats sort_files(const std::vector<std::string>& input_paths, const std::string& output_path,
                 const Options& options) {
  check_operation(options, Operation::sort);
  if (options.index) keep_report_off_inputs("--index", input_paths, output_path);
  Job job(options, output_path);
  job.run([&] {
    InputSet inputs(input_paths, options, job.spool_maker());
    inputs.expect_output(output_path);
    const OutputFormat format = output_format(inputs.format(), options, output_path);
    const Shape shape(inputs.format().layout, options);
    const auto output = open_output(output_path, !format.text, options.sync);
    announce(*output, format, shape.output_size(), records_kept(shape, inputs.open_all()->records()));

    const auto write = [&](ExternalSort& sort) {
      job.stats().output_records = write_with_header(sort, *output, format, shape.output_size());
    };
    if (options.merge) {
      merge_files(job, inputs, shape, format.longest_line, *output, write);
    } else {
      const auto open = [&] { return inputs.open_all(); };
      job.stats().records =
          run_sort(job, {shape, open, inputs.is_rereadable(), format.longest_line, output.get()}, write);
    }
    job.begin_phase("finish", std::nullopt);
    output->prepare();
    inputs.require_unchanged();
    output->commit();
  });
  return job.finish();
}

}  // namespace vastsort
