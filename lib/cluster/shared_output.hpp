// One output file of which every rank writes a range. It appears whole or not at all.
#pragma once

#include "cluster/cluster.hpp"
#include "input/input.hpp"
#include "io/file_writer.hpp"
#include "io/output_file.hpp"

namespace vastsort::mpi {

/// Linux's NFS client widens a write to a whole cached page, so two machines that write to one page can undo
/// each other's bytes. Here every block has one writer: a rank hands its bytes up to the first block boundary
/// to the rank in whose range that block starts.
class SharedOutput : public Sink {
 public:
  /// Two rounds. The leader makes a hidden draft, and all open it.
  SharedOutput(Cluster& cluster, const std::string& path, bool sync);

  /// The leader's view of the whole file; null on other ranks.
  OutputFile* whole() const { return whole_.get(); }

  /// One round, before any append().
  void reserve(std::uint64_t own_bytes);

  Deferred append(ConstBytes bytes) override;

  /// Three rounds. Once all have closed the draft, the leader gives it its name, unless
  /// an input has changed.
  void commit(const InputSet& inputs);

 private:
  Cluster& cluster_;
  const bool flushes_;
  std::unique_ptr<OutputFile> whole_;
  NamelessFile draft_;
  FileWriter writer_;
  std::vector<std::uint64_t> starts_;  // Of each rank's range, and then the file's end.
  std::uint64_t position_ = 0;
  std::uint64_t first_boundary_ = 0;
  Message head_;  // Our bytes before that boundary.
};

}  // namespace vastsort::mpi
