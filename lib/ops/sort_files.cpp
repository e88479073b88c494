#include "format/key_uses.hpp"
#include "ops/input_resources.hpp"
#include "ops/job_output.hpp"
#include "ops/key_sets.hpp"
#include "ops/operation.hpp"
#include "ops/split_job.hpp"
#include "sort/sort_job.hpp"
#include "sort/sorted_output.hpp"

namespace vastsort {
namespace {

class FileSort {
 public:
  FileSort(Job& job, const std::vector<std::string>& input_paths, const std::string& output_path)
      : job_(job),
        options_(job.options()),
        input_paths_(input_paths),
        output_path_(output_path),
        inputs_(input_paths, options_, input_resources(job, output_path),
                {.spelling_matters = filters_by_key(options_)}),
        format_(output_format(inputs_.format(), options_, output_path)),
        forms_(inputs_.format(), options_) {}

  void write_whole() {
    expect_output(output_path_);
    const JobOutput output(job_, output_path_, format_.is_binary, format_.compression);
    announce(*output, format_, forms_.output_size(), forms_.records_kept(inputs_.total_size().records));
    SortRequest request = request_to_sort(inputs_, forms_);
    request.output = &*output;
    sort(request, [&](ExternalSort& sorted) {
      return write_with_header(sorted, *output, format_, [&] { inputs_.append_trailer(*output); });
    });
    finish(*output);
  }

  void write_parts() {
    SplitJob split(job_, output_path_, format_);
    for (const std::filesystem::path& path : split.output().existing_parts()) expect_output(path);
    SortRequest request = request_to_sort(inputs_, forms_);
    if (!options_.merge) split.measure_rows(request);
    sort(request, [&](ExternalSort& sorted) { return split.write(sorted); });
    finish(split.output());
  }

 private:
  void expect_output(const std::string& path) {
    if (options_.index) {
      keep_report_off_inputs("--index", input_paths_, path);
      for (const auto* sets : {&options_.intersect, &options_.except}) {
        if (!sets->empty()) keep_report_off_inputs("--index", *sets, path);
      }
    }
    inputs_.expect_output(path);
  }

  /// `write` returns the number of records written.
  void sort(SortRequest request, const std::function<std::uint64_t(ExternalSort&)>& write) {
    const std::vector<SetFilter> sets = read_key_sets(job_, inputs_.format());
    const auto write_filtered = [&](ExternalSort& sorted) {
      sorted.filter_by(sets);
      job_.stats().output_records = write(sorted);
    };
    request.line_size = format_.longest_line;
    const std::uint64_t records =
        options_.merge ? run_merge(job_, inputs_, forms_, request.line_size, request.output, write_filtered)
                       : run_sort(job_, request, write_filtered);
    job_.stats().records = records;
  }

  template <class Output>
  void finish(Output& output) {
    job_.begin_phase("finish", std::nullopt);
    output.prepare();
    inputs_.require_unchanged();
    output.commit();
  }

  Job& job_;
  const Options& options_;
  const std::vector<std::string>& input_paths_;
  const std::string& output_path_;
  InputSet inputs_;
  const OutputFormat format_;
  const RecordForms forms_;
};

}  // namespace

Stats sort_files(const std::vector<std::string>& input_paths, const std::string& output_path,
                 const Options& given) {
  check_operation(given, Operation::sort);
  require_one_use_of_standard_input(input_paths, given);
  const Options options = with_seed(given);
  Job job(options, output_path);
  job.run([&] {
    FileSort sort(job, input_paths, output_path);
    splits_output(options) ? sort.write_parts() : sort.write_whole();
  });
  return job.finish();
}

}  // namespace vastsort
