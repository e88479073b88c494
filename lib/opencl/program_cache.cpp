#include "opencl/program_cache.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstdlib>

#include "io/file.hpp"
#include "opencl/signal_guard.hpp"
#include "runtime/message.hpp"

namespace vastsort::opencl {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_entry = 64 << 20;
constexpr std::size_t longest_log = 4000;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// A file holds the seal, then the binary. Drivers crash on damaged binaries, so they see only sealed ones;
/// that also makes it harmless for several processes to write one file at once.
std::string seal(const fs::path& path, std::string_view binary) {
  return digest(path.filename().string() + digest(binary));
}

/// Empty unless there is a whole entry. Another user's could hold any code.
std::string read_entry(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return {};
  const File file(descriptor, quote(path.string()));
  const struct stat status = file.status();
  const std::size_t size = status.st_size;
  const std::size_t seal_size = digest("").size();
  if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || size <= seal_size || size > largest_entry) {
    return {};
  }
  std::string entry(size, '\0');
  file.read_at(std::as_writable_bytes(std::span(entry)), 0);
  std::string binary = entry.substr(seal_size);
  return entry.starts_with(seal(path, binary)) ? binary : std::string();
}

ProgramHandle load(cl_context context, cl_device_id device, const std::string& options,
                   const fs::path& path) try {
  const std::string binary = read_entry(path);
  if (binary.empty()) return {};
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  auto program = create<ProgramHandle>("load a program", clCreateProgramWithBinary, context, 1, &device,
                                       &size, &bytes, nullptr);
  check(clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr), "load a program");
  return program;
} catch (const Error&) {
  return {};
}

void save(cl_program program, const fs::path& path) try {
  std::string binary(query<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* bytes = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr), "save a program");
  const std::string entry = seal(path, binary) + binary;
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || entry.size() > limit.rlim_cur) return;  // Spares a SIGXFSZ.
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  fs::remove(path, ignored);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor >= 0) File(descriptor, quote(path.string())).write(std::as_bytes(std::span(entry)));
} catch (const Error&) {
  return;  // The next run compiles again.
}

ProgramHandle compile(cl_context context, cl_device_id device, const std::string& source,
                      const std::string& options) {
  const char* text = source.c_str();
  auto program =
      create<ProgramHandle>("create a program", clCreateProgramWithSource, context, 1, &text, nullptr);
  const cl_int status = clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return program;
  const auto log = query<std::string>(clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG);
  if (log.empty()) check(status, "build the kernels");
  throw DeviceError(fmt::format("OpenCL cannot build the kernels (error {}); the build log says: {}", status,
                                printable(log.substr(0, longest_log))));
}

}  // namespace

fs::path default_cache_folder() {
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", "vastsort"), {"HOME", ".cache/vastsort"}}) {
    const char* value = secure_getenv(variable);
    if (value != nullptr && *value == '/') return fs::path(value) / below;
  }
  return {};
}

bool cache_has_lasted(const fs::path& cache_folder) {
  std::error_code ignored;
  // The folder itself is the mark.
  return !cache_folder.empty() && !fs::create_directories(cache_folder, ignored) &&
         fs::is_directory(cache_folder, ignored);
}

ProgramHandle build_program(cl_context context, cl_device_id device, const std::string& source,
                            const std::string& options, const fs::path& cache_folder) {
  const SignalGuard guard;
  // A program has a binary for each device of its context, and the cache keeps only one.
  if (cache_folder.empty() || query<cl_uint>(clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES) != 1) {
    return compile(context, device, source, options);
  }
  std::string identity = source + '\0' + options;
  for (const cl_device_info name : {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
    identity += '\0' + query<std::string>(clGetDeviceInfo, device, name);
  }
  const fs::path path = cache_folder / digest(identity);
  ProgramHandle program = load(context, device, options, path);
  if (program) return program;
  program = compile(context, device, source, options);
  save(program.get(), path);
  return program;
}

}  // namespace vastsort::opencl
