// --permute and --gather.

#include "format/format_choice.hpp"
#include "format/output_name.hpp"
#include "format/tables/cell_text.hpp"
#include "format/tables/tables.hpp"
#include "ops/input_resources.hpp"
#include "ops/job_output.hpp"
#include "ops/operation.hpp"
#include "ops/permute/permute_input.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// --index knows a table by its key, which is easily left out here. As lines, a table's header would be
/// numbered and moved like a row. Without a byte order mark, JSON Lines have none, and are the same either
/// way.
void refuse_table_as_lines(const std::vector<std::string>& paths, const Options& options,
                           const InputSet& inputs) {
  if (inputs.format().text != Format::lines || options.from != Format::automatic || says_text(options))
    return;
  constexpr std::string_view way_out = "give the -k NAME or --from that --index had, or --from lines";
  if (const auto table = std::ranges::find_if(paths, is_named_as_table); table != paths.end()) {
    fail("{} is named as a table, but would be read as lines, with its header at position 0; {}",
         quote(*table), way_out);
  }
  if (byte_order_mark_size(inputs.first_rows()) > 0 && starts_as_json(inputs.first_rows())) {
    fail("{} starts as JSON Lines, but would be read as lines, and its byte order mark moved; {}",
         inputs.name(0), way_out);
  }
}

}  // namespace

Stats permute_files(const std::vector<std::string>& input_paths, const IndexFile& index_file,
                    const std::string& output_path, const Options& options) {
  check_operation(options, Operation::permute);
  if (index_file.path == "-" && (input_paths.empty() || std::ranges::count(input_paths, "-") > 0)) {
    fail("standard input cannot be both the index and the input");
  }
  Job job(options, output_path);
  job.run([&] {
    IndexReader index(job, index_file, output_path);
    InputSet inputs(input_paths, options, input_resources(job, output_path), {.ignores_keys = true});
    refuse_keys_to_permute(options, inputs.format());
    refuse_table_as_lines(input_paths, options, inputs);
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
