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
  std::uint64_t kept_for_output = 0;  // Of the budget, for a compressor that has yet to reserve it.
};

/// For inputs other than those that a job sorts.
struct InputUse {
  /// The --type of input that has no .npy header, if the options name no layout.
  std::string_view raw_type{};

  /// Whether keys decide which records are dropped, as they do anyway under Options::unique and count.
  bool spelling_matters = false;

  /// The format of other text, read with the same keys, with whose records these must compare.
  const InputFormat* like = nullptr;

  /// Whether rows of text are wanted as they are, with no keys.
  bool ignores_keys = false;

  /// Whether a claim takes only what has arrived from a pipe, as it does anyway under Options::merge.
  bool is_impatient = false;
};

class InputSet {
 public:
  /// Reads the first input's header, and checks every regular file, so that bad input fails before any work.
  /// Keeps at most 16 regular files open, however many there are. No paths means standard input.
  /// Reserves all the memory that it will need.
  InputSet(const std::vector<std::string>& paths, const Options& options, InputResources resources,
           const InputUse& use = {});
  InputSet(const std::vector<std::string>& paths, const Options& options, InputResources resources,
           std::string_view raw_type)
      : InputSet(paths, options, resources, InputUse{raw_type}) {}
  ~InputSet();

  const InputFormat& format() const;
  std::size_t size() const;

  /// The start of the first input's rows, if it is text. slack_bytes after them are readable.
  std::string_view first_rows() const;

  std::string name(std::size_t input) const;  // As messages call it.

  /// How many lines of a text come before its first row. Its source must have been read that far.
  std::uint64_t header_lines(std::size_t input) const;

  /// Whether all are regular files, so that records may be opened twice.
  bool can_reopen() const;

  /// Whether, beyond that, none is compressed or parsed. Only then may binary records be opened by range.
  bool is_rereadable() const;

  /// How many inputs a merge may have open at once, for the sake of their decoders' memory.
  std::size_t most_side_by_side() const;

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

  /// The bytes by which an input counts when shares are made. None for a pipe.
  std::optional<std::uint64_t> shared_bytes_of(std::size_t input) const;

  /// For regular files. The shares of all ranks, in order, hold each record once. A compressed file is
  /// whole in one of them. With several ranks, the checks that need the whole input are not made.
  std::unique_ptr<Source> open_share(std::size_t rank, std::size_t ranks, std::uint64_t first_position);

  /// Copies what follows the records under Options::trailer. Call it after the records have been read.
  void append_trailer(Sink& to) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vastsort
