// A rank sorts a share of the input into runs, finds its range of the order, and merges that from all ranks'
// runs into its range of the output.

#include "cluster/cluster_sort.hpp"

#include "cluster/agreement.hpp"
#include "cluster/range_writer.hpp"
#include "ops/batch_slots.hpp"
#include "ops/input_resources.hpp"
#include "ops/job_output.hpp"
#include "ops/operation.hpp"
#include "runtime/message.hpp"
#include "sort/sort_job.hpp"
#include "sort/sorted_output.hpp"

namespace vastsort::mpi {
namespace {

/// The part of the inputs that this rank sorts.
class Share {
 public:
  Share(Cluster& cluster, Job& job, InputSet& inputs)
      : cluster_(cluster), inputs_(inputs), unread_(open_from(0)), size_(unread_->size()) {
    const bool needs_positions = job.options().index || inputs.total_size().records;
    if (!needs_positions) return;
    const bool is_last = cluster.rank() + 1 == cluster.ranks();
    first_position_ = cluster.add_up(is_last ? 0 : count_records(job)).of_lower_ranks;
    unread_.reset();
    unread_ = open_from(first_position_);
  }

  SortRequest request(const RecordForms& forms) {
    const auto open = [this](std::uint64_t first) {
      if (first > 0) return inputs_.open_range(first_position_ + first, size_.records.value() - first);
      return unread_ ? std::move(unread_) : open_from(first_position_);
    };
    // Only a sort that has peers leaves all its records in runs, so a lone rank plans as one of two.
    const std::size_t peers = std::max<std::size_t>(cluster_.ranks() - 1, 1);
    return {.forms = forms,
            .input_size = size_,
            .open_input = open,
            .repeatable = inputs_.is_rereadable() && size_.records,
            .first_position = first_position_,
            .peers = peers};
  }

 private:
  std::unique_ptr<Source> open_from(std::uint64_t first_position) const {
    return inputs_.open_share(cluster_.rank(), cluster_.ranks(), first_position);
  }

  /// Text and compressed files must be read for that.
  std::uint64_t count_records(Job& job) const {
    if (size_.records) return *size_.records;
    job.begin_phase("number", size_.input_bytes);
    return BatchSlots(job, inputs_.format().layout.record_size, size_).scan(*unread_, [](const Batch&) {});
  }

  Cluster& cluster_;
  InputSet& inputs_;
  std::unique_ptr<Source> unread_;  // It is kept, since finding where a share of CSV starts is slow.
  const SourceSize size_;
  std::uint64_t first_position_ = 0;
};

}  // namespace

RankStats sort_on_cluster(Cluster& cluster, const std::vector<std::string>& input_paths,
                          const std::string& output_path, const Options& given) {
  check_operation(given, Operation::sort);
  if (given.index) keep_report_off_inputs("--index", input_paths, output_path);
  const Options options = with_common_seed(cluster, given);
  Job job(options, output_path);
  RankStats result;
  job.run([&] {
    InputSet inputs(input_paths, options, input_resources(job, output_path));
    inputs.expect_output(output_path);
    const OutputFormat format = output_format(inputs.format(), options, output_path);
    const RecordForms forms(inputs.format(), options);
    if (!forms.real_sums.empty()) fail("--sum of floats does not run across ranks; use vastsort");
    require_same_inputs(cluster, inputs);
    require_same_keys(cluster, inputs);
    const Reservation compressors = reserve_for_compressors(job, format.compression);
    SharedOutput output(cluster, output_path, options.sync);
    if (output.whole() && format.compression.codec == Codec::none)
      announce(*output.whole(), format, forms.output_size(), forms.records_kept(inputs.total_size().records));

    Share share(cluster, job, inputs);
    const std::uint64_t records = run_sort(job, share.request(forms), [&](ExternalSort& sort) {
      // A lost device makes run_sort() start again, so the device is done with before the first round.
      sort.leave_in_runs(SIZE_MAX);
      job.begin_phase("wait", std::nullopt);
      check_whole_input(cluster, inputs.format());
      write_range(cluster, sort, format, compressors.bytes(), output, result);
    });
    job.stats().records = records;
    job.begin_phase("finish", std::nullopt);
    output.commit(inputs);
  });
  result.stats = job.finish();
  return result;
}

}  // namespace vastsort::mpi
