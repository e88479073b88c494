#include "compress/compressed_output.hpp"

#include <utility>

#include "compress/compressing_sink.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

class CompressedOutput : public OutputFile {
 public:
  CompressedOutput(std::unique_ptr<OutputFile> output, Compression compression, std::uint64_t memory)
      : output_(std::move(output)), sink_(*output_, compression, memory) {}

  void allow_mapping(std::uint64_t memory) override { output_->allow_mapping(memory); }
  void bypass_cache(std::uint64_t memory) override { output_->bypass_cache(memory); }
  void allow_buffers(std::uint64_t memory) override { output_->allow_buffers(memory); }
  Deferred append(ConstBytes bytes) override { return sink_.append(bytes); }

  void overwrite_start(ConstBytes /*bytes*/) override {
    fail("internal error: compressed output cannot be rewound");
  }

  bool can_take_back() const override { return output_->can_take_back(); }

  void restart() override {
    output_->restart();
    sink_.restart();
  }

  void prepare() override {
    if (!is_finished_) sink_.finish();
    is_finished_ = true;
    output_->prepare();
  }

  void commit() override {
    prepare();
    output_->commit();
  }

 private:
  std::unique_ptr<OutputFile> output_;
  CompressingSink sink_;
  bool is_finished_ = false;
};

}  // namespace

std::unique_ptr<OutputFile> compressed(std::unique_ptr<OutputFile> output, Compression compression,
                                       std::uint64_t memory) {
  if (compression.codec == Codec::none) return output;
  return std::make_unique<CompressedOutput>(std::move(output), compression, memory);
}

}  // namespace vastsort
