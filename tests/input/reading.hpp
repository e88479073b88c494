// Opens inputs, and takes their claims' steps in awkward orders.
#pragma once

#include <deque>
#include <random>

#include "input/input.hpp"
#include "support/catch.hpp"

using Paths = std::vector<std::string>;

struct Machine {
  std::uint64_t budget = 256 << 20;
  unsigned threads = 4;
  std::uint64_t memory = std::uint64_t{64} << 30;
};

class Inputs {
 public:
  Inputs(const Paths& paths, const vastsort::Options& options, Machine machine = {},
         const vastsort::InputUse& use = {})
      : budget(machine.budget), set_(paths, options, {temp_, budget, machine.threads, machine.memory}, use) {}

  vastsort::InputSet* operator->() { return &set_; }

  vastsort::MemoryBudget budget;

 private:
  vastsort::TempSpace temp_{{"/tmp"}, {}, 1};
  vastsort::InputSet set_;
};

/// Makes up to `in_flight` claims before it takes any step, and takes the parallel steps last to first.
/// Shows `see` each claim and its records, in order.
template <class See>
void read_claims(vastsort::Source& source, std::size_t capacity, std::size_t in_flight, See see) {
  struct Slot {
    std::vector<std::byte> home;
    vastsort::RecordBuffer buffer{home};
    vastsort::Claim claim{};
    vastsort::Records records{};
  };
  for (bool has_more = true; has_more;) {
    std::deque<Slot> slots;
    while (has_more && slots.size() < in_flight) {
      Slot& slot = slots.emplace_back(Slot{std::vector<std::byte>(capacity)});
      slot.claim = source.claim(slot.buffer);
      has_more = static_cast<bool>(slot.claim);
      if (!has_more) slots.pop_back();
    }
    for (auto slot = slots.rbegin(); slot != slots.rend(); ++slot) slot->claim.read();
    for (const Slot& slot : slots) slot.claim.frame();
    for (auto slot = slots.rbegin(); slot != slots.rend(); ++slot) slot->records = slot->claim.finish();
    for (const Slot& slot : slots) see(slot.claim, slot.records);
  }
  REQUIRE(source.at_end());
}
