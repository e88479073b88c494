// New files that vanish with the process unless they are given a name.
#pragma once

#include <filesystem>
#include <optional>

#include "io/file.hpp"
#include "io/unfinished.hpp"

namespace vastsort {

/// Uses O_TMPFILE. A file system without it gets a hidden name, which remove_unfinished_outputs() knows.
class NamelessFile {
 public:
  /// `name` is how messages call it.
  NamelessFile(const std::filesystem::path& directory, const std::string& name, mode_t mode);

  /// Opens, for writing, what another process has shared. Whichever of them ends first removes the name.
  NamelessFile(const std::filesystem::path& shared, const std::string& name);
  NamelessFile(const NamelessFile&) = delete;
  NamelessFile& operator=(const NamelessFile&) = delete;
  ~NamelessFile();

  const File& file() const { return file_; }
  const std::filesystem::path& directory() const { return directory_; }

  /// Saves a descriptor, at the price of a hidden name. It can still be named.
  void close_for_now();

  /// Undoes close_for_now(). False if it was open.
  bool open_again();

  /// For a file that will never have a name.
  File release() &&;

  /// Gives it a hidden name by which other processes can open it, and returns that.
  std::filesystem::path share();

  /// Returns false, and does nothing, if the name is taken.
  bool name_if_free(const std::filesystem::path& path);

  /// Atomically takes the place of whatever has the name.
  void replace(const std::filesystem::path& path);

 private:
  template <class Create>
  void take_hidden_name(Create create);
  void open_hidden_name();
  void forget_hidden_name();
  bool link_to(const char* path) const;

  std::filesystem::path directory_;
  File file_;
  std::string hidden_name_;
};

/// What the caller may still write to the file system that holds `path`, if the file system says.
std::optional<std::uint64_t> free_space(const std::filesystem::path& path);

}  // namespace vastsort
