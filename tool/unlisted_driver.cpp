#include "unlisted_driver.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace vastsort {
namespace {

constexpr const char* nvidia_driver = "libnvidia-opencl.so.1";

/// The first line of each .icd file names a driver's library.
std::vector<std::filesystem::path> listed_drivers() {
  std::vector<std::filesystem::path> drivers;
  std::error_code error;
  for (std::filesystem::directory_iterator file("/etc/OpenCL/vendors", error); file != end(file);
       file.increment(error)) {
    std::string line;
    if (file->path().extension() == ".icd" && std::getline(std::ifstream(file->path()), line)) {
      drivers.emplace_back(line);
    }
  }
  return drivers;
}

}  // namespace

void adopt_unlisted_driver() {
  if (::access("/dev/nvidiactl", F_OK) != 0) return;
  if (std::getenv("OCL_ICD_VENDORS") != nullptr || std::getenv("OPENCL_VENDOR_PATH") != nullptr) return;
  // Images name the driver here for Khronos's loader, but Debian's does not read it.
  const char* named = std::getenv("OCL_ICD_FILENAMES");
  if (named != nullptr && std::strstr(named, nvidia_driver) == nullptr) return;
  const std::vector<std::filesystem::path> listed = listed_drivers();
  for (const std::filesystem::path& driver : listed) {
    const bool is_gone = driver.is_absolute() && ::access(driver.c_str(), F_OK) != 0;
    if (driver.filename().string().starts_with("libnvidia-opencl") && !is_gone) return;
  }
  // The loader will see no other driver, so any that are listed give way only to one that is there.
  if (!listed.empty() && ::dlopen(nvidia_driver, RTLD_LAZY | RTLD_LOCAL) == nullptr) return;
  // Debian's loader takes a library's name in the first, and Khronos's in the second.
  ::setenv("OCL_ICD_VENDORS", nvidia_driver, 0);
  ::setenv("OCL_ICD_FILENAMES", nvidia_driver, 0);
}

}  // namespace vastsort
