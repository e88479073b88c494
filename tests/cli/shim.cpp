// Preloaded into the program, this makes its calls to the C library and to OpenCL fail.
//
//   SHIM_LOG=FILE              gets a line for each call: "KIND NAME", and " hit" if it was made to fail
//   SHIM_FAULT="WHAT N ERROR"  the Nth call of a kind or name fails; with N below zero, all from that one on
//   SHIM_SIGNAL="WHAT N SIG"   a signal is sent before the Nth call
//   SHIM_DISK="BYTES FOLDER"   the folder's open files may take this much space
//   SHIM_QUIRKS=WORD,...       no-tmpfile, choppy (short and interrupted transfers), honest-disk (statvfs
//                              tells SHIM_DISK's room), gpu (any OpenCL device passes for one), no-direct,
//                              no-fallocate, ragged (as choppy, but a direct transfer may end within a
//                              block), cold (no file seems to be in the page cache)
//   SHIM_GPUS="VENDOR UNITS MHZ UNIFIED,..."  what the devices, named gpu0 and so on, then say of themselves
//
// Transfers under O_DIRECT are named direct-read and direct-write.
//
// As SHIM_FAULT's name, these make an OpenCL device fail while every call succeeds:
//   drop-launch, drop-fill, drop-copy  the command never runs
//   event-status                       the command runs, but its event tells ERROR
//   flip-read, swap-read               in a large read, a bit is wrong, or ERROR bytes swap with the next

#undef _FORTIFY_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>

// Each stand-in has a name of its own in C++, so that it need not match a header's declaration.
#define NEXT(name) reinterpret_cast<decltype(&shim_##name)>(dlsym(RTLD_NEXT, #name))
#define STAND_IN(Result, name, parameters)                                 \
  [[gnu::visibility("default")]] Result shim_##name parameters asm(#name); \
  Result shim_##name parameters

namespace {

using Word = long;  // Any integer or pointer argument.

struct Trigger {
  explicit Trigger(const char* variable) {
    if (const char* text = getenv(variable)) sscanf(text, "%39s %ld %d", what.data(), &nth, &code);
  }

  bool fires(const char* kind, const char* name) {
    if (strcmp(what.data(), kind) != 0 && strcmp(what.data(), name) != 0) return false;
    const long call = ++calls;
    return nth < 0 ? call >= -nth : call == nth;
  }

  std::array<char, 40> what{};
  long nth = 0;
  int code = 0;
  std::atomic<long> calls = 0;
};

bool has_quirk(const char* word) {
  const char* quirks = getenv("SHIM_QUIRKS");
  return quirks != nullptr && strstr(quirks, word) != nullptr;
}

void log(const char* kind, const char* name, bool hit = false) {
  static const long file = syscall(SYS_openat, AT_FDCWD, getenv("SHIM_LOG"), O_WRONLY | O_APPEND | O_CLOEXEC);
  std::array<char, 100> line{};
  const int size = snprintf(line.data(), line.size(), "%s %s%s\n", kind, name, hit ? " hit" : "");
  syscall(SYS_write, file, line.data(), size);
}

/// The error that this call should give, or zero.
int fault(const char* kind, const char* name) {
  if (environ == nullptr) return 0;  // A sanitizer starts before the C library has set it.
  static Trigger failure("SHIM_FAULT");
  static Trigger signal("SHIM_SIGNAL");
  const int saved = errno;
  const bool fails = failure.fires(kind, name);
  const bool signals = signal.fires(kind, name);
  log(kind, name, fails || signals);
  if (signals) raise(signal.code);
  errno = fails ? failure.code : saved;
  return fails ? failure.code : 0;
}

Word refuse(int error) {
  errno = error;
  return -1;
}

bool is_direct(int descriptor) {
  const long flags = syscall(SYS_fcntl, descriptor, F_GETFL);
  return flags >= 0 && (flags & O_DIRECT) != 0;
}

/// Returns false if the call is to be interrupted.
bool chop(int descriptor, std::size_t& size) {
  static std::atomic<unsigned> calls = 0;
  if (!has_quirk("choppy") && !has_quirk("ragged")) return true;
  const unsigned call = calls++;
  const std::size_t unit = is_direct(descriptor) && !has_quirk("ragged") ? 4096 : 1;
  if (size / unit > 1) size = unit * (1 + call * 2654435761U % (size / unit - 1));
  return call % 3 != 0;
}

class Disk {
 public:
  Disk() {
    if (const char* text = getenv("SHIM_DISK")) sscanf(text, "%ld %999[^\n]", &bytes_, folder_.data());
  }

  bool holds(const char* path) const {
    return folder_[0] != '\0' && strncmp(path, folder_.data(), strlen(folder_.data())) == 0;
  }

  bool holds(int descriptor) const {
    std::array<char, 32> link{};
    std::array<char, 1000> path{};
    snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
    return folder_[0] != '\0' &&
           syscall(SYS_readlinkat, AT_FDCWD, link.data(), path.data(), path.size() - 1) > 0 &&
           holds(path.data());
  }

  long room() const {
    long room = bytes_;
    for (int descriptor = 0; descriptor < 32; ++descriptor) {
      struct stat status {};
      if (holds(descriptor) && syscall(SYS_fstat, descriptor, &status) == 0) room -= status.st_blocks * 512;
    }
    return room > 0 ? room : 0;
  }

  /// Space that fallocate has given is there to be written.
  bool refuses(int descriptor, long offset, long size) const {
    struct stat status {};
    if (!holds(descriptor) || syscall(SYS_fstat, descriptor, &status) != 0) return false;
    // Direct writes never go to a hole, so the size tells what they have been given, whatever was punched
    // since.
    if (is_direct(descriptor) && !has_quirk("no-fallocate") && offset + size <= status.st_size) return false;
    return offset + size > status.st_blocks * 512 && size > room();
  }

 private:
  long bytes_ = 0;
  std::array<char, 1000> folder_{};
};

const Disk& disk() {
  static const Disk only;
  return only;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier)
#define FILE_CALL(name)                                                \
  STAND_IN(Word, name, (Word a, Word b, Word c, Word d, Word e)) {     \
    return fault("file", #name) != 0 ? -1 : NEXT(name)(a, b, c, d, e); \
  }

FILE_CALL(access)
FILE_CALL(faccessat)
FILE_CALL(fchmod)
FILE_CALL(fchown)
FILE_CALL(fremovexattr)
FILE_CALL(fsetxattr)
FILE_CALL(fstat)
FILE_CALL(fstatfs)
FILE_CALL(fsync)
FILE_CALL(ftruncate)
FILE_CALL(getxattr)
FILE_CALL(linkat)
FILE_CALL(listxattr)
FILE_CALL(lseek)
FILE_CALL(lstat)
FILE_CALL(pipe2)
FILE_CALL(poll)
FILE_CALL(readlink)
FILE_CALL(rename)
FILE_CALL(stat)
FILE_CALL(statfs)
FILE_CALL(sync_file_range)

STAND_IN(Word, open, (const char* path, int flags, mode_t mode)) {
  if ((flags & O_TMPFILE) == O_TMPFILE && has_quirk("no-tmpfile")) return refuse(EOPNOTSUPP);
  if ((flags & O_DIRECT) != 0 && has_quirk("no-direct")) return refuse(EINVAL);
  return fault("file", "open") != 0 ? -1 : NEXT(open)(path, flags, mode);
}

STAND_IN(Word, fcntl, (int descriptor, int command, Word argument)) {
  if (command != F_GETFD && fault("file", "fcntl") != 0) return -1;  // That one only asks what is open.
  if (command == F_SETFL && (argument & O_DIRECT) != 0 && has_quirk("no-direct")) return refuse(EINVAL);
  return NEXT(fcntl)(descriptor, command, argument);
}

STAND_IN(int, close, (int descriptor)) {
  const int result = NEXT(close)(descriptor);  // Linux frees the descriptor whatever it reports.
  return fault("file", "close") != 0 ? -1 : result;
}

STAND_IN(Word, fallocate, (int descriptor, int mode, off_t offset, off_t size)) {
  if (has_quirk("no-fallocate")) return refuse(EOPNOTSUPP);
  if (mode == 0 && disk().refuses(descriptor, offset, size)) return refuse(ENOSPC);
  return fault("file", "fallocate") != 0 ? -1 : NEXT(fallocate)(descriptor, mode, offset, size);
}

STAND_IN(int, statvfs, (const char* path, struct statvfs* status)) {
  if (fault("file", "statvfs") != 0 || NEXT(statvfs)(path, status) != 0) return -1;
  if (has_quirk("honest-disk") && disk().holds(path)) {
    status->f_bavail = status->f_bfree = disk().room() / status->f_frsize;
  }
  return 0;
}

#define TRANSFER(kind, name, is_full)                                                            \
  STAND_IN(Word, name, (int descriptor, Word bytes, std::size_t size, off_t offset)) {           \
    if (fault(kind, is_direct(descriptor) ? "direct-" kind : #name) != 0) return -1;             \
    if (is_full) return refuse(ENOSPC);                                                          \
    return chop(descriptor, size) ? NEXT(name)(descriptor, bytes, size, offset) : refuse(EINTR); \
  }

TRANSFER("read", read, false)
TRANSFER("read", pread, false)
TRANSFER("write", write, false)
TRANSFER("write", pwrite, disk().refuses(descriptor, offset, size))

STAND_IN(Word, vmsplice, (int descriptor, const iovec* pages, std::size_t count, unsigned flags)) {
  if (fault("write", "vmsplice") != 0) return -1;
  iovec first = *pages;
  if (!chop(descriptor, first.iov_len)) return refuse(EINTR);
  return NEXT(vmsplice)(descriptor, &first, std::min<std::size_t>(count, 1), flags);
}

STAND_IN(Word, splice,
         (int from, Word from_offset, int to, Word to_offset, std::size_t size, unsigned flags)) {
  if (fault("read", "splice") != 0) return -1;
  return chop(from, size) ? NEXT(splice)(from, from_offset, to, to_offset, size, flags) : refuse(EINTR);
}

STAND_IN(Word, mmap, (Word address, Word size, int protection, int flags, int descriptor, off_t offset)) {
  if (fault("memory", (flags & MAP_SHARED) != 0 ? "mmap-file" : "mmap") != 0) return -1;
  return NEXT(mmap)(address, size, protection, flags, descriptor, offset);
}

STAND_IN(int, madvise, (Word address, Word size, int advice)) {
  if (fault("memory", advice == MADV_POPULATE_WRITE ? "populate" : "madvise") != 0) return -1;
  return NEXT(madvise)(address, size, advice);
}

STAND_IN(int, mincore, (Word address, std::size_t size, unsigned char* states)) {
  if (NEXT(mincore)(address, size, states) != 0) return -1;
  if (has_quirk("cold")) std::fill_n(states, (size + getpagesize() - 1) / getpagesize(), 0);
  return 0;
}

// operator new, for buffers.
STAND_IN(void*, _Znwm, (std::size_t size)) {
  static const auto next = NEXT(_Znwm);
  if (size >= 4096 && fault("memory", "new") != 0) throw std::bad_alloc();
  return next(size);
}

// wait() would report the peak of the parent, from before the exec.
STAND_IN(void, _exit, (int status)) {
  std::array<char, 100> line{};
  std::array<char, 32> kibibytes{};
  FILE* facts = fopen("/proc/self/status", "r");
  while (facts != nullptr && fgets(line.data(), line.size(), facts) != nullptr) {
    if (sscanf(line.data(), "VmHWM: %31s", kibibytes.data()) == 1) log("peak", kibibytes.data());
  }
  NEXT(_exit)(status);
}

STAND_IN(int, glob, (const char* pattern, int flags, Word on_error, glob_t* found)) {
  const bool is_gpu = has_quirk("gpu") && strstr(pattern, "nvidiactl") != nullptr;
  return NEXT(glob)(is_gpu ? "/dev/null" : pattern, flags, on_error, found);
}

STAND_IN(cl_int, clGetDeviceIDs, (Word platform, cl_device_type type, Word room, Word devices, Word count)) {
  if (const cl_int status = fault("opencl", "clGetDeviceIDs")) return status;
  return NEXT(clGetDeviceIDs)(platform, has_quirk("gpu") ? CL_DEVICE_TYPE_ALL : type, room, devices, count);
}

#define WORDS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j
#define OPENCL_CALL(name)                                                            \
  STAND_IN(cl_int, name, (WORDS)) {                                                  \
    const cl_int status = fault("opencl", #name);                                    \
    return status != CL_SUCCESS ? status : NEXT(name)(a, b, c, d, e, f, g, h, i, j); \
  }
#define OPENCL_CREATION(name, status_argument)                                       \
  STAND_IN(Word, name, (WORDS)) {                                                    \
    const cl_int status = fault("opencl", #name);                                    \
    if (status == CL_SUCCESS) return NEXT(name)(a, b, c, d, e, f, g, h, i, j);       \
    *reinterpret_cast<cl_int*>(status_argument) = status; /* NOLINT(*-int-to-ptr) */ \
    return 0;                                                                        \
  }

OPENCL_CALL(clBuildProgram)
OPENCL_CALL(clEnqueueUnmapMemObject)
OPENCL_CALL(clEnqueueWriteBuffer)
OPENCL_CALL(clGetKernelWorkGroupInfo)
OPENCL_CALL(clGetPlatformIDs)
OPENCL_CALL(clGetPlatformInfo)
OPENCL_CALL(clSetKernelArg)
OPENCL_CREATION(clCreateBuffer, e)
OPENCL_CREATION(clCreateCommandQueue, d)
OPENCL_CREATION(clCreateContext, f)
OPENCL_CREATION(clCreateKernel, c)
OPENCL_CREATION(clCreateProgramWithSource, e)
OPENCL_CREATION(clEnqueueMapBuffer, j)

STAND_IN(cl_int, clEnqueueMarkerWithWaitList, (Word queue, Word waits, Word list, Word event)) {
  return NEXT(clEnqueueMarkerWithWaitList)(queue, waits, list, event);
}

#define OPENCL_COMMAND(name, drop)                                                       \
  STAND_IN(cl_int, name, (WORDS)) {                                                      \
    if (const cl_int status = fault("opencl", #name)) return status;                     \
    if (fault("silent", drop) != 0) return shim_clEnqueueMarkerWithWaitList(a, 0, 0, i); \
    return NEXT(name)(a, b, c, d, e, f, g, h, i, j);                                     \
  }

OPENCL_COMMAND(clEnqueueCopyBuffer, "drop-copy")
OPENCL_COMMAND(clEnqueueFillBuffer, "drop-fill")
OPENCL_COMMAND(clEnqueueNDRangeKernel, "drop-launch")

STAND_IN(cl_int, clEnqueueReadBuffer,
         (Word queue, Word buffer, cl_bool blocks, Word offset, std::size_t size, char* to, Word waits,
          Word list, Word event)) {
  if (const cl_int status = fault("opencl", "clEnqueueReadBuffer")) return status;
  const bool is_large = size > 10'000;  // No table is.
  const bool flips = is_large && fault("silent", "flip-read") != 0;
  const long swapped = is_large ? fault("silent", "swap-read") : 0;
  const cl_int status = NEXT(clEnqueueReadBuffer)(queue, buffer, blocks || flips || swapped != 0, offset,
                                                  size, to, waits, list, event);
  if (flips) to[0] ^= 1;
  std::swap_ranges(to, to + swapped, to + swapped);
  return status;
}

STAND_IN(cl_int, clGetEventInfo, (Word event, cl_event_info name, Word size, cl_int* value, Word used)) {
  const cl_int status = NEXT(clGetEventInfo)(event, name, size, value, used);
  static std::atomic<Word> failed_event = 0;
  static std::atomic<cl_int> failure = 0;
  if (name != CL_EVENT_COMMAND_EXECUTION_STATUS || *value != CL_COMPLETE) return status;
  if (const cl_int error = fault("silent", "event-status")) failure = error, failed_event = event;
  if (event == failed_event) *value = failure;
  return status;
}

STAND_IN(cl_int, clGetDeviceInfo,
         (Word device, cl_device_info name, std::size_t size, void* value, Word used)) {
  if (const cl_int status = fault("opencl", "clGetDeviceInfo")) return status;
  const cl_int status = NEXT(clGetDeviceInfo)(device, name, size, value, used);
  const char* facts = getenv("SHIM_GPUS");
  if (facts == nullptr || value == nullptr) return status;
  static std::mutex mutex;
  static std::array<Word, 4> seen{};
  const std::lock_guard lock(mutex);
  unsigned number = 0;
  for (; seen.at(number) != 0 && seen.at(number) != device; ++number) {
    if (const char* comma = strchr(facts, ',')) facts = comma + 1;
  }
  seen.at(number) = device;
  if (name == CL_DEVICE_NAME) snprintf(static_cast<char*>(value), size, "gpu%u", number);
  for (const cl_device_info fact : {CL_DEVICE_VENDOR_ID, CL_DEVICE_MAX_COMPUTE_UNITS,
                                    CL_DEVICE_MAX_CLOCK_FREQUENCY, CL_DEVICE_HOST_UNIFIED_MEMORY}) {
    char* rest = nullptr;
    const cl_uint given = strtoul(facts, &rest, 0);
    facts = rest;
    if (name == fact) *static_cast<cl_uint*>(value) = given;
  }
  return status;
}

// A device that reports a failure has stopped working on the host's memory, so these wait first.
#define OPENCL_WAIT(name)                          \
  STAND_IN(cl_int, name, (Word a, Word b)) {       \
    const cl_int result = NEXT(name)(a, b);        \
    const cl_int status = fault("opencl", #name);  \
    return status != CL_SUCCESS ? status : result; \
  }

OPENCL_WAIT(clFinish)
OPENCL_WAIT(clWaitForEvents)
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier)
