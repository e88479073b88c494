// A regular output file before it has its name.
#pragma once

#include "io/nameless_file.hpp"

namespace vastsort {

std::filesystem::path directory_of(const std::filesystem::path& path);

/// Whether a file has this name. Fails now if it could not be replaced. `name` is how messages call it.
bool would_replace(const std::filesystem::path& path, const std::string& name);

/// It reports no failure: the output is in place by now, so that an error could not mean "nothing has
/// changed".
void flush_directory(const std::filesystem::path& path);

class Draft : public NamelessFile {
 public:
  /// One that `replaces` a file is private until it gets that file's permissions, and is always flushed.
  Draft(const std::filesystem::path& directory, const std::string& name, bool replaces, bool sync);

  bool will_be_flushed() const { return sync_; }

  /// Does the slow part of take_name().
  void prepare(const std::filesystem::path& path);

  /// Takes the place of whatever has the name. Returns whether the directory must be flushed.
  bool take_name(const std::filesystem::path& path);

 private:
  void make_durable(const std::filesystem::path& path);

  bool sync_;
  bool is_durable_ = false;
};

}  // namespace vastsort
