// --permute and --gather.

#include "ops/input_resources.hpp"
#include "ops/job_output.hpp"
#include "ops/operation.hpp"
#include "ops/permute/permute_input.hpp"
#include "runtime/message.hpp"

namespace vastsort {

Stats permute_files(const std::vector<std::string>& input_paths, const IndexFile& index_file,
                    const std::string& output_path, const Options& options) {
  check_operation(options, Operation::permute);
  if (index_file.path == "-" && (input_paths.empty() || std::ranges::count(input_paths, "-") > 0)) {
    fail("standard input cannot be both the index and the input");
  }
  Job job(options, output_path);
  job.run([&] {
    IndexReader index(job, index_file, output_path);
    InputSet inputs(input_paths, options, input_resources(job), {.ignores_keys = true});
    refuse_keys_to_permute(options, inputs.format());
    inputs.expect_output(output_path);
    const OutputFormat format = output_format(inputs.format(), options, output_path);
    const JobOutput output(job, output_path, format.is_binary, format.compression);
    (inputs.format().rows ? permute_rows : permute_binary)(job, index, inputs, *output, format);
    if (format.has_trailer) inputs.append_trailer(*output);
    job.begin_phase("finish", std::nullopt);
    output->prepare();
    index.require_unchanged();
    inputs.require_unchanged();
    output->commit();
  });
  return job.finish();
}

}  // namespace vastsort
