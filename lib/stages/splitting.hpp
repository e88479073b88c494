// --split and --split-size: encodes the groups, and cuts them into parts between different keys.
#pragma once

#include "stages/stage.hpp"

namespace vastsort {

/// A part ends with the key that fills its quota. It is measured as it is written, before any compression.
struct SplitRule {
  enum class Unit { records, bytes };
  Unit unit = Unit::bytes;

  /// The quota of each part, or if `parts` is set, the size of the whole that they share.
  std::uint64_t size = 0;
  std::optional<std::uint64_t> parts{};
};

/// Takes an output in parts, of which one is open from the start. Calls work as Sink::append() does.
class PartSink {
 public:
  virtual ~PartSink() = default;
  virtual Deferred append(ConstBytes bytes, std::uint64_t records) = 0;
  virtual Deferred begin_next_part() = 0;
};

struct SplitDestination {
  PartSink* sink;
  SplitRule rule;
};

/// In place of the encoding and the writing. Large keys may leave it with fewer parts than the rule's.
std::unique_ptr<Stage> make_splitting_stage(Flow& flow, const SplitDestination& parts,
                                            const OutputFormat& format);

}  // namespace vastsort
