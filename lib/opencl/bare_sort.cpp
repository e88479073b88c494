#include "opencl/program.hpp"
#include "opencl/radix_sort.hpp"
#include "opencl/record_sort.hpp"

namespace vastsort::opencl {
namespace {

/// Equal keys are equal bytes, so any sort is stable.
class IntegerSort final : public RecordSort {
 public:
  IntegerSort(Device& device, const WordShape& shape, Algorithm algorithm)
      : words_(make_tuned_sort(algorithm, device, shape)) {}

  std::uint64_t scratch_bytes(std::uint64_t count) const override { return words_->table_bytes(count); }
  std::uint64_t widest_scratch() const override { return 1; }
  void reserve(std::uint64_t count) override { words_->reserve(count); }
  bool sort(cl_mem records, cl_mem spare, cl_uint count) override {
    return words_->sort({records}, {spare}, 0, count);
  }

 private:
  std::unique_ptr<WordSort> words_;
};

/// If zeros or NaNs differ in their bits, a stable pass first puts them in their final places.
class FloatSort final : public RecordSort {
 public:
  FloatSort(Device& device, const WordShape& shape, Algorithm algorithm)
      : device_(device), shape_(shape), words_(make_tuned_sort(algorithm, device, shape)) {
    make_tuned(device, shape, [&](const Tuning& tuning) {
      find_odd_ = Program(device, shape, tuning.records, {"floats.cl"}).kernel("find_odd_floats");
      find_tile_ = tuning.records.tile();
      class_geometry_ = tuning.radix;
    });
  }

  std::uint64_t scratch_bytes(std::uint64_t count) const override {
    return sizeof(cl_uint) + words_->table_bytes(count) + class_bytes(count);
  }
  std::uint64_t widest_scratch() const override { return 1; }

  void reserve(std::uint64_t count) override {
    classes_.reset();
    room_for_classes_.reset();
    capacity_ = count;
    found_ = device_.allocate(sizeof(cl_uint));
    words_->reserve(count);
    room_for_classes_ = device_.allocate(class_bytes(count));
  }

  bool sort(cl_mem records, cl_mem spare, cl_uint count) override {
    device_.fill(found_.get(), 0, sizeof(cl_uint));
    device_.run(find_odd_, ceiling(count, find_tile_), records, count, found_.get());
    if (device_.read_number(found_.get()) == 0) return words_->sort({records}, {spare}, 0, count);

    const bool in_spare = classes().sort({records}, {spare}, 0, count);
    if (in_spare) std::swap(records, spare);
    const std::span<const cl_uint> starts = classes().digit_starts();
    for (const std::size_t numbers : {0, 2}) {
      const std::uint64_t first = starts[numbers], size = starts[numbers + 1] - first;
      if (words_->sort({records}, {spare}, first, size)) {
        device_.copy(spare, first * shape_.word_bytes, records, first * shape_.word_bytes,
                     size * shape_.word_bytes);
      }
    }
    return in_spare;
  }

 private:
  std::uint64_t class_bytes(std::uint64_t count) const {
    return RadixSort::table_bytes(device_.traits(), class_geometry_, 1, count);
  }

  /// Most inputs never need it, so it is compiled late.
  RadixSort& classes() {
    if (classes_) return *classes_;
    const WordShape stored{.word_bytes = shape_.word_bytes};
    auto classes = make_tuned(device_, stored, [&](const Tuning& tuning) {
      return std::make_unique<RadixSort>(device_, stored, tuning.radix, shape_.bare_atoms);
    });
    room_for_classes_.reset();
    classes->reserve(capacity_);
    classes_ = std::move(classes);
    return *classes_;
  }

  Device& device_;
  WordShape shape_;
  std::unique_ptr<WordSort> words_;
  Kernel find_odd_;
  unsigned find_tile_ = 0;
  Geometry class_geometry_;
  std::uint64_t capacity_ = 0;
  Buffer found_, room_for_classes_;
  std::unique_ptr<RadixSort> classes_;
};

}  // namespace

std::unique_ptr<RecordSort> make_bare_sort(Device& device, const WordShape& shape, Algorithm algorithm) {
  if (!shape.bare_atoms.empty() && shape.bare_atoms.front().kind == ATOM_FLOAT) {
    return std::make_unique<FloatSort>(device, shape, algorithm);
  }
  return std::make_unique<IntegerSort>(device, shape, algorithm);
}

}  // namespace vastsort::opencl
