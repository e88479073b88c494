// The input files of a job, as one stream of records.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/file_format.hpp"
#include "io/file.hpp"
#include "io/temp_space.hpp"
#include "record/source.hpp"
#include "runtime/memory_budget.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

/// What a job lends its inputs. It must outlive them.
struct InputResources {
  TempSpace& temp;  // For input that cannot be read in the order in which it arrives.
  MemoryBudget& budget;
  unsigned threads;
  std::uint64_t machine_memory;
};

class InputSet {
 public:
  /// Reads the first input's header, and checks every regular file, so that bad input fails before any work.
  /// Keeps at most 16 regular files open, however many there are. No paths means standard input.
  /// `raw_type` is the --type of raw input if the options name no layout.
  InputSet(const std::vector<std::string>& paths, const Options& options, InputResources resources,
           std::string_view raw_type = {});
  ~InputSet();

  const InputFormat& format() const;
  std::size_t size() const;
  std::string name(std::size_t input) const;  // As messages call it.

  /// Whether all are regular files. Only then may records be opened twice, or by range.
  bool is_rereadable() const;

  /// Notes whether the job's output will replace one of the inputs. Call it before any work.
  void expect_output(const std::string& path);

  /// Fails if an input is no longer what was read, or if replacing it would lose another writer's bytes.
  /// Call it last, between OutputFile::prepare() and commit().
  void require_unchanged() const;

  /// What the size() of open_all() and open_one() would be. Nothing is opened or started.
  SourceSize total_size() const;
  SourceSize size_of(std::size_t input) const;

  // The set must outlive these sources. Each opens its files when it first needs them.
  std::unique_ptr<Source> open_all();

  /// `first_position` is that of its first row, for the index inside records of text.
  std::unique_ptr<Source> open_one(std::size_t input, std::uint64_t first_position = 0);

  /// Only for binary records that are rereadable.
  std::unique_ptr<Source> open_range(std::uint64_t first_record, std::uint64_t records);

 private:
  struct State;
  class Reader;
  std::unique_ptr<State> state_;
};

}  // namespace vastsort
