// The sorted keys of a FILE of --intersect or --except.
#pragma once

#include "plan/group_keys.hpp"
#include "spill/run.hpp"
#include "stages/stage_list.hpp"

namespace vastsort {

/// A run with an index, so that many threads can each read the stretch that they need. It is written first,
/// and read afterwards. A key may be in it several times.
class KeySet final : public RecordSink {
 public:
  /// What does not fit in memory, with `kept_free` bytes of the budget left, goes to the disk.
  KeySet(Job& job, const RecordForms& forms, std::uint64_t kept_free);

  /// Takes the groups of a sort with those forms.
  Destination as_destination();

  Deferred append(const Records& records) override;

  const GroupKeys& keys() const { return keys_; }

  /// Whether a record in it is so long that only one thread may hold it.
  bool has_heavy_record() const { return run_.heaviest_claim() > context_.plan.frame_bytes; }

  /// Moves forward through the set, on one thread at a time. It passes over what is not needed unread.
  class Cursor {
   public:
    explicit Cursor(KeySet& set) : set_(set) {}

    /// The first record that is not below the key, and some after it; none at the end of the set. They last
    /// until the next call, whose key may not be lower.
    Records from(ConstBytes key);

   private:
    bool read_towards(ConstBytes key);

    KeySet& set_;
    std::size_t section_ = 0;
    std::unique_ptr<Source> source_;
    RecordBuffer buffer_;
    Claim claim_;
    Records held_;
  };

 private:
  /// Frames that are read one after another. The first section has no key.
  struct Section {
    std::uint64_t first_record = 0;
    std::string first_key{};
  };

  void note_frame(const Records& records);
  void thin_out_index();
  std::size_t section_for(ConstBytes key) const;
  std::unique_ptr<Source> open_section(std::size_t section);

  SortContext context_;
  GroupKeys keys_;
  FrameStore store_;
  Run run_;

  std::vector<Section> sections_{1};
  std::uint64_t index_bytes_ = 0;
  std::size_t frames_per_section_ = 1;
  std::size_t frames_in_section_ = 0;
  Reservation index_reservation_;
};

}  // namespace vastsort
