// Where records come from. A claim has a short part that runs in order, and hands back the bulk of its work,
// which may run on any thread beside later claims.
#pragma once

#include <memory>
#include <optional>

#include "record/record_buffer.hpp"

namespace vastsort {

/// The next stretch of a source. Its steps run once each, one after another.
struct Claim {
  /// Gives the records, which need not lie in the buffer. They last until the claim ends or the buffer is
  /// used again.
  /// Records with offsets may turn out to be none, while a long one is still being read.
  std::function<Records()> finish{};

  /// Exact for records with a stride. For others it is a guess, but there are never more of them than would
  /// weigh that much if they were empty.
  std::size_t weight = 0;

  /// The size of the stretch in the user's input, for reports of progress.
  std::size_t input_bytes = 0;

  /// Only if Source::needs_framing(): steps before `finish`. Claims are framed in order, one at a time.
  Deferred read{};
  Deferred frame{};

  /// False at the end of the source.
  explicit operator bool() const { return static_cast<bool>(finish); }

  /// Takes all the steps, for a caller that has one claim at a time.
  Records complete() const {
    read();
    frame();
    return finish();
  }
};

/// What is known of a source before it is read.
struct SourceSize {
  std::optional<std::uint64_t> records{};
  std::optional<std::uint64_t> input_bytes{};

  // Exact if the number of records is known, and estimates otherwise.
  std::optional<std::uint64_t> weight{};
  std::optional<std::uint64_t> memory{};

  /// For records of `stride` bytes, each of which took `input_size` in the input.
  static SourceSize of(std::optional<std::uint64_t> records, std::size_t stride, std::size_t input_size) {
    if (!records) return {};
    return {records, *records * input_size, *records * stride, *records * stride};
  }
};

class Source {
 public:
  virtual ~Source() = default;
  virtual SourceSize size() const = 0;

  /// The least capacity that a buffer must have, if that is more than one record's weight.
  virtual std::size_t least_capacity() const { return 0; }

  /// Whether it learns where its records end only from their bytes.
  virtual bool needs_framing() const { return false; }

  /// How much it has read of a record that is heavier than a buffer and has not ended yet.
  virtual std::size_t unfinished_weight() const { return 0; }

  /// Takes the next records, usually as many as the buffer has capacity for. The buffer must be clear, and it
  /// and the source must outlive the claim.
  virtual Claim claim(RecordBuffer& buffer) = 0;

  /// Whether a claim would be made without waiting for another process.
  virtual bool is_ready() { return true; }

  /// Whether a claim would come back empty. May wait for a pipe. No claim may be unfinished.
  virtual bool at_end() = 0;
};

/// Hands out views of records that are in memory already.
class MemorySource : public Source {
 public:
  explicit MemorySource(const Records& records) : all_(records), left_(records) {}

  SourceSize size() const override {
    return {all_.count(), all_.bytes().size(), all_.weight(), all_.weight()};
  }
  bool at_end() override { return left_.empty(); }

  Claim claim(RecordBuffer& buffer) override {
    if (left_.empty()) return {};
    const Records taken = left_.first_by_weight(buffer.capacity());
    left_ = left_.after(taken.count());
    return {[taken] { return taken; }, taken.weight(), taken.bytes().size()};
  }

 private:
  Records all_;
  Records left_;
};

/// A known number of records of one size, which a function makes.
class MadeSource : public Source {
 public:
  /// Called in order for the records from `first` on. `to` holds them once the returned work has run.
  using Make = std::function<Deferred(std::uint64_t first, Bytes to)>;

  MadeSource(std::uint64_t records, std::size_t stride, Make make)
      : records_(records), stride_(stride), make_(std::move(make)) {}

  SourceSize size() const override { return SourceSize::of(records_, stride_, stride_); }
  bool at_end() override { return made_ == records_; }
  Claim claim(RecordBuffer& buffer) override;

 private:
  std::uint64_t records_;
  std::size_t stride_;
  Make make_;
  std::uint64_t made_ = 0;
};

/// The base of sources that change or watch the records of another.
class SourceFilter : public Source {
 public:
  explicit SourceFilter(std::unique_ptr<Source> inner) : inner_(std::move(inner)) {}

  SourceSize size() const override { return inner_->size(); }
  std::size_t least_capacity() const override { return inner_->least_capacity(); }
  bool needs_framing() const override { return inner_->needs_framing(); }
  std::size_t unfinished_weight() const override { return inner_->unfinished_weight(); }
  bool is_ready() override { return inner_->is_ready(); }
  bool at_end() override { return inner_->at_end(); }

 protected:
  std::unique_ptr<Source> inner_;
};

/// Shows `watch` all the records as they pass, on many threads at once.
std::unique_ptr<Source> watched(std::unique_ptr<Source> source, std::function<void(const Records&)> watch);

}  // namespace vastsort
