#include "input/text_inputs.hpp"

#include "format/keyed_rows.hpp"
#include "input/text_places.hpp"

namespace vastsort {

TextInputs::TextInputs(const InputContext& context, std::span<const InputFile> files)
    : context_(context),
      format_(*context.headers.text()),
      keyed_(context.headers.format().rows && context.headers.format().rows->layout().has_key
                 ? context.headers.format().rows.get()
                 : nullptr),
      parser_(context.headers.parser()),
      longest_row_(std::min(longest_row_ever, context.resources.budget.total() / budget_per_row_byte)),
      costs_(context.headers, keyed_),
      files_(files),
      has_ended_(files.size()),
      work_left_(files.size()) {}

std::uint64_t TextInputs::row_start(const InputFile& file, std::uint64_t offset,
                                    std::uint64_t known_start) const {
  return find_row_start(context_.headers, longest_row_, file, offset, known_start);
}

void TextInputs::note_end_of(const InputFile& file) {
  if (!has_ended_[&file - files_.data()].exchange(true)) note_work_done();
}

void TextInputs::note_work_done() {
  if (--work_left_ == 0 && keyed_ != nullptr) keyed_->format().check_whole_input();
}

}  // namespace vastsort
