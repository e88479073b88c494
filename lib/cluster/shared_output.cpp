#include "cluster/shared_output.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/message.hpp"

namespace vastsort::mpi {
namespace {

// The largest folio of the page cache on x86-64, and a multiple of Lustre's usual stripe.
constexpr std::uint64_t block_bytes = 2 << 20;

NamelessFile open_draft(Cluster& cluster, OutputFile* whole, const std::string& path) {
  const std::string name = cluster.from_leader(whole ? whole->share().filename() : "");
  try {
    return {output_directory(path) / name, quote(path)};
  } catch (const FileError& error) {
    if (error.error_number != ENOENT) throw;
    fail("the directory of {} is not the one that rank 0 sees; -o must be on a shared file system",
         quote(path));
  }
}

}  // namespace

SharedOutput::SharedOutput(Cluster& cluster, const std::string& path, bool sync)
    : cluster_(cluster),
      // Once the file has its name, another machine's crash must not take part of it away.
      flushes_(sync || cluster.local_ranks() < cluster.ranks()),
      whole_(cluster.leads() ? open_output(path, true, sync) : nullptr),
      draft_(open_draft(cluster, whole_.get(), path)),
      writer_(draft_.file()) {
  if (flushes_ || ::access(path.c_str(), F_OK) == 0) writer_.write_behind();
  cluster.barrier();
}

void SharedOutput::reserve(std::uint64_t own_bytes) {
  starts_ = cluster_.all_gather(own_bytes);
  starts_.push_back(0);
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::uint64_t{0});
  position_ = starts_[cluster_.rank()];
  first_boundary_ = (position_ + block_bytes - 1) / block_bytes * block_bytes;
  writer_.skip_to(first_boundary_);
  writer_.expect(starts_[cluster_.rank() + 1]);
}

Deferred SharedOutput::append(ConstBytes bytes) {
  const std::size_t held =
      std::min<std::uint64_t>(bytes.size(), first_boundary_ - std::min(first_boundary_, position_));
  head_.append(reinterpret_cast<const char*>(bytes.data()), held);
  position_ += bytes.size();
  return writer_.append(bytes.subspan(held));
}

void SharedOutput::commit(const InputSet& inputs) {
  if (position_ != starts_[cluster_.rank() + 1])
    fail("internal error: a range of the output has changed size");
  std::vector<Message> heads(cluster_.ranks());
  if (!head_.empty()) {
    const auto after = std::ranges::upper_bound(starts_, first_boundary_ - block_bytes);
    heads[after - starts_.begin() - 1] = std::move(head_);
  }
  heads = cluster_.all_to_all(heads);

  File file = std::move(draft_).release();
  for (std::size_t rank = 0; rank < heads.size(); ++rank) {
    file.write_at(std::as_bytes(std::span(heads[rank])), starts_[rank]);
  }
  if (flushes_ && TEMP_FAILURE_RETRY(::fsync(file.descriptor())) != 0) file.fail_to("flush");
  file.close();
  inputs.require_unchanged();
  cluster_.barrier();
  if (whole_) {
    whole_->prepare();
    inputs.require_unchanged();
    whole_->commit();
  }
  // A rank that left sooner would remove the draft.
  cluster_.barrier();
}

}  // namespace vastsort::mpi
