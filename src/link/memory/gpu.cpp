#include "link/memory/gpu.hpp"

#include <dlfcn.h>

#include <array>
#include <limits>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "core/require.hpp"

namespace weir::link {
namespace {

/// CUdeviceptr.
using Pointer = unsigned long long;

constexpr int attribute_sync_memops = 6;
constexpr int attribute_dma_buf_supported = 124;
constexpr int handle_type_dma_buf = 1;

struct Library {
  void* handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  std::string problem = handle != nullptr ? "" : dlerror();
};

const Library& library() {
  static const Library opened;
  return opened;
}

/// A function of the driver. It returns a CUresult, which is 0 for success.
template <class... Arguments>
struct Entry {
  explicit Entry(const char* symbol)
      : name(symbol),
        call(reinterpret_cast<int (*)(Arguments...)>(dlsym(library().handle, symbol))) {}

  /// Throws MeasureError.
  void operator()(Arguments... arguments) const;

  const char* name;
  int (*call)(Arguments...);
};

/// A name without "_v2", where there is one with it, is an older function with narrower arguments.
struct Driver {
  Entry<int, const char**> error_string{"cuGetErrorString"};
  Entry<unsigned> init{"cuInit"};
  Entry<int*, int> device{"cuDeviceGet"};
  Entry<char*, int, int> device_name{"cuDeviceGetName"};
  Entry<int*, int, int> device_attribute{"cuDeviceGetAttribute"};
  Entry<void**, int> retain_context{"cuDevicePrimaryCtxRetain"};
  Entry<void*> push_context{"cuCtxPushCurrent_v2"};
  Entry<void**> pop_context{"cuCtxPopCurrent_v2"};
  Entry<Pointer*, std::size_t> allocate{"cuMemAlloc_v2"};
  Entry<Pointer> free{"cuMemFree_v2"};
  Entry<const void*, int, Pointer> set_attribute{"cuPointerSetAttribute"};
  Entry<void*, std::size_t, unsigned> pin{"cuMemHostRegister_v2"};
  Entry<void*> unpin{"cuMemHostUnregister"};
  /// On a stream for each thread. On the one that all share, 8 threads copy no more than 1 does.
  Entry<Pointer, const void*, std::size_t> copy_in{"cuMemcpyHtoD_v2_ptds"};
  Entry<void*, Pointer, std::size_t> copy_out{"cuMemcpyDtoH_v2_ptds"};
  Entry<void*, Pointer, std::size_t, int, unsigned long long> export_range{
      "cuMemGetHandleForAddressRange"};
};

const Driver& driver() {
  static const Driver entries;
  return entries;
}

template <class... Arguments>
void Entry<Arguments...>::operator()(Arguments... arguments) const {
  if (call == nullptr) throw MeasureError(fmt::format("the CUDA driver is too old for {}", name));
  const int result = call(arguments...);
  if (result == 0) return;
  const char* text = nullptr;
  if (const auto describe = driver().error_string.call) describe(result, &text);
  throw MeasureError(fmt::format("CUDA's {} failed: {} (error {})", name,
                                 text != nullptr ? text : "no reason given", result));
}

/// Makes a context the thread's own for a while. If it cannot, the calls that need it fail.
class Within {
 public:
  explicit Within(void* context) : pushed_(driver().push_context.call(context) == 0) {}
  Within(const Within&) = delete;
  Within& operator=(const Within&) = delete;
  ~Within() {
    void* popped = nullptr;
    if (pushed_) driver().pop_context.call(&popped);
  }

 private:
  bool pushed_;
};

Pointer pointer_to(const std::byte* memory) { return reinterpret_cast<std::uintptr_t>(memory); }

}  // namespace

Gpu::Gpu(int number) {
  if (library().handle == nullptr) {
    throw MeasureError(fmt::format("--memory cuda needs NVIDIA's driver: {}; install libcuda1",
                                   library().problem));
  }
  driver().init(0);
  driver().device(&device_, number);
  std::array<char, 256> text{};
  driver().device_name(text.data(), static_cast<int>(text.size()) - 1, device_);
  name_ = text.data();
  driver().retain_context(&context_, device_);
}

const Gpu& Gpu::numbered(std::uint64_t number) {
  require(number <= std::numeric_limits<int>::max(), "--gpu is too large");
  static std::mutex mutex;
  static std::map<std::uint64_t, Gpu> opened;
  const std::scoped_lock lock(mutex);
  if (!opened.contains(number)) opened.emplace(number, Gpu{static_cast<int>(number)});
  return opened.at(number);
}

std::byte* Gpu::allocate(std::size_t size) const {
  const Within within(context_);
  Pointer pointer = 0;
  driver().allocate(&pointer, size);
  try {
    // Otherwise a copy may return before it is done, and a NIC would read what was there before.
    const unsigned on = 1;
    driver().set_attribute(&on, attribute_sync_memops, pointer);
  } catch (const MeasureError&) {
    driver().free.call(pointer);
    throw;
  }
  return reinterpret_cast<std::byte*>(pointer);  // NOLINT(performance-no-int-to-ptr)
}

void Gpu::free(std::byte* memory) const noexcept {
  const Within within(context_);
  driver().free.call(pointer_to(memory));
}

void Gpu::pin(std::span<std::byte> host) const {
  const Within within(context_);
  driver().pin(host.data(), host.size(), 0);
}

void Gpu::unpin(std::byte* host) const noexcept {
  const Within within(context_);
  driver().unpin.call(host);
}

void Gpu::copy_in(std::byte* to, std::span<const std::byte> host) const {
  const Within within(context_);
  driver().copy_in(pointer_to(to), host.data(), host.size());
}

void Gpu::copy_out(std::span<std::byte> host, const std::byte* from) const {
  const Within within(context_);
  driver().copy_out(host.data(), pointer_to(from), host.size());
}

std::optional<Descriptor> Gpu::dma_buf(std::span<std::byte> memory) const {
  const Within within(context_);
  // Drivers before CUDA 11.7 know neither the attribute nor the function.
  const auto export_range = driver().export_range.call;
  int supported = 0;
  driver().device_attribute.call(&supported, attribute_dma_buf_supported, device_);
  int descriptor = -1;
  if (supported == 0 || export_range == nullptr ||
      export_range(&descriptor, pointer_to(memory.data()), memory.size(), handle_type_dma_buf, 0) !=
          0) {
    return std::nullopt;
  }
  return Descriptor{descriptor};
}

}  // namespace weir::link
