#include "sort/sort_job.hpp"

#include "chunk/device_choice.hpp"
#include "sort/top_records.hpp"

namespace vastsort {
namespace {

class NullSink : public Sink {
 public:
  Deferred append(ConstBytes /*bytes*/) override { return {}; }
};

ConstBytes bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

}  // namespace

std::uint64_t run_sort(Job& job, const SortRequest& request,
                       const std::function<void(ExternalSort&)>& write) {
  const auto open = [&] {
    return as_chunk_records(request.open_input(), request.shape, request.first_position);
  };
  std::unique_ptr<Source> source = open();
  Shape shape = request.shape;
  Demand demand = demand_of(job, shape, source->records(), request.line_size);
  demand.peers = request.peers;

  std::optional<std::uint64_t> selected_from;
  if (selection_pays(shape, demand)) {
    Selection selection = select_top(job, shape, demand, *source);
    selected_from = selection.records_read;
    source = std::move(selection.groups);
    shape = shape.of_groups();
    demand.records = source->records();
    demand.input_size = demand.chunk_size = shape.group_size();
    demand.memory += plan_allowance / 2;  // As the selection had.
  }
  std::uint64_t records = 0;
  with_device(job, demand, request.repeatable && !selected_from && !counting_pays(shape, demand),
              [&](const std::string& device) {
                Workspace workspace(job, shape, demand);
                if (request.output) {
                  request.output->restart();
                  if (workspace.plan.map_output) request.output->allow_mapping();
                }
                ExternalSort sort(workspace);
                auto sorter = open_chunk_sorter(workspace, device, request.output);
                sort.read(source ? std::move(source) : open(), std::move(sorter));
                write(sort);
                records = sort.records_read();
              });
  return selected_from.value_or(records);
}

void announce(OutputFile& output, const OutputFormat& format, std::size_t record_size,
              std::optional<std::uint64_t> records) {
  if (!records || format.text) return;
  output.expect((format.header ? format.header(*records).size() : 0) + *records * record_size);
}

std::uint64_t write_with_header(ExternalSort& sort, OutputFile& output, const OutputFormat& format,
                                std::size_t record_size) {
  std::optional<std::uint64_t> records = sort.output_records();
  if (format.header_holds_count && !records && !output.is_seekable()) {
    NullSink nowhere;
    records = sort.write({nowhere}, Run::Reading::keep);
  }
  // The merge gives back temporary space as it goes, so what is free now says little about a spilled job.
  if (sort.is_in_memory()) announce(output, format, record_size, records);
  if (format.header) output.append(bytes_of(format.header(records.value_or(0))))();
  const std::uint64_t written = sort.write({output, &format});
  if (format.header_holds_count && !records) output.overwrite_start(bytes_of(format.header(written)));
  return written;
}

}  // namespace vastsort
