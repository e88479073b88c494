// Made-up records. Each is a function of the seed and its own position, so any thread can make any of them.
#pragma once

#include <vector>

#include "io/sink.hpp"
#include "ops/modes.hpp"
#include "record/layout.hpp"

namespace vastsort {

class TestRecords final : public Source {
 public:
  /// The layout is a raw one.
  TestRecords(const Layout& layout, const GenerateRequest& request);

  std::size_t record_size() const override { return record_size_; }
  std::optional<std::uint64_t> records() const override { return request_.records; }
  Claim claim(Bytes buffer) override;
  bool at_end() override { return claimed_ == request_.records; }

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
  void fill(std::uint64_t first, Bytes records) const;
  void fill_from_few(std::uint64_t first, Bytes records) const;
  void fill_in_order(std::uint64_t first, Bytes records) const;

  std::size_t record_size_;
  GenerateRequest request_;
  std::vector<Gap> zeros_;
  std::vector<Column> reals_;
  std::vector<Column> keys_;
  std::uint64_t claimed_ = 0;
};

}  // namespace vastsort
