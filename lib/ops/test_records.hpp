// Made-up records. Each is a function of the seed and its own position, so any thread can make any of them.
#pragma once

#include <vector>

#include "ops/modes.hpp"
#include "record/layout.hpp"
#include "runtime/bytes.hpp"

namespace vastsort {

class TestRecords {
 public:
  /// The layout is a raw one.
  TestRecords(const Layout& given, const GenerateRequest& request);

  /// Makes the records from `first` on. Thread-safe.
  void fill(std::uint64_t first, Bytes records) const;

  struct Gap {
    std::uint32_t offset;
    std::uint32_t size;
  };

  /// A key or field, split into a number of up to eight bytes and the less significant bytes beyond it.
  struct Column {
    std::uint32_t offset;
    Type type;
    bool descending;
    Gap tail;
  };

 private:
  void fill_from_few(std::uint64_t first, Bytes records) const;
  void fill_in_order(std::uint64_t first, Bytes records) const;

  std::size_t record_size_;
  GenerateRequest request_;
  std::vector<Gap> zeros_;
  std::vector<Column> reals_;
  std::vector<Column> keys_;
};

}  // namespace vastsort
