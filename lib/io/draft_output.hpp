// Writes a draft. What commit() does with it is left to derived classes.
#pragma once

#include "io/draft.hpp"
#include "io/file_writer.hpp"
#include "io/output_file.hpp"

namespace vastsort {

class DraftOutput : public OutputFile {
 public:
  explicit DraftOutput(std::shared_ptr<Draft> draft);

  void expect(std::uint64_t bytes) override;
  void allow_mapping(std::uint64_t memory) override { writer_.allow_mapping(memory); }
  void bypass_cache(std::uint64_t memory) override { writer_.bypass_cache(memory); }
  void warm_up(unsigned threads, Warmth warmth) override { writer_.warm_up(threads, warmth); }
  void stop_warming() override { writer_.stop_warming(); }
  Deferred append(ConstBytes bytes) override;
  bool is_seekable() const override { return true; }
  void overwrite_start(ConstBytes bytes) override;
  void restart() override { writer_.restart(); }
  std::filesystem::path share() override;
  void prepare() override;

 protected:
  const std::shared_ptr<Draft>& draft() const { return draft_; }

 private:
  template <class Write>
  auto advising(std::uint64_t needed, const Write& write) const;

  std::shared_ptr<Draft> draft_;
  FileWriter writer_;
  bool prepared_ = false;
  bool shared_ = false;
};

}  // namespace vastsort
