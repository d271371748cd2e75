#include "link/memory/buffer.hpp"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bitset>

#include <fmt/format.h>

#include "host/kernel_file.hpp"

namespace weir::link {
namespace {

std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

std::size_t page_size(Memory memory) {
  if (memory != Memory::huge) return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::string text = host::read_kernel_file("/proc/meminfo").value_or("");
  const auto bytes = host::kibibytes(host::named_value(text, "Hugepagesize").value_or(""));
  if (!bytes) throw MeasureError("this kernel has no huge pages");
  return static_cast<std::size_t>(*bytes);
}

/// A preference only: a container may forbid the call, and a node may have no memory.
void prefer_node(std::span<std::byte> pages, int node) {
  std::bitset<1024> nodes;
  if (node < 0 || static_cast<std::size_t>(node) >= nodes.size()) return;
  nodes.set(static_cast<std::size_t>(node));
  syscall(SYS_mbind, pages.data(), pages.size(), MPOL_PREFERRED, &nodes, nodes.size() + 1, 0);
}

[[noreturn]] void throw_no_memory(std::size_t length, Memory memory) {
  const std::string problem = describe_errno(
      fmt::format("cannot get {} of {} memory", format_size(length), name_of(memory)));
  if (memory != Memory::huge) throw MeasureError(problem);
  throw MeasureError(problem + "; reserve more huge pages with sysctl vm.nr_hugepages");
}

}  // namespace

Buffer::Buffer(std::size_t size, const Placement& place) : size_(size) {
  if (size == 0) return;
  if (place.on_gpu()) {
    gpu_ = &Gpu::numbered(place.gpu);
    const std::size_t length = round_up(size, gpu_page);
    // The driver aligns to less than a page, and packs small allocations together.
    std::byte* const start = gpu_->allocate(length + gpu_page);
    owner_ = {start, [gpu = gpu_](std::byte* memory) { gpu->free(memory); }};
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    pages_ = {start + (round_up(address, gpu_page) - address), length};
    return;
  }
  const std::size_t length = round_up(size, page_size(place.memory));
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (place.memory == Memory::huge ? MAP_HUGETLB : 0);
  void* const start = mmap(nullptr, length, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED) throw_no_memory(length, place.memory);
  owner_ = {start, [length](void* memory) { munmap(memory, length); }};
  pages_ = {static_cast<std::byte*>(start), length};
  if (place.numa_node) prefer_node(pages_, *place.numa_node);
  // Touching a huge page beyond a container's limit would raise SIGBUS. Linux 5.14 added the call.
  if (madvise(start, length, MADV_POPULATE_WRITE) == 0) return;
  if (errno != EINVAL) throw_no_memory(length, place.memory);
  std::ranges::fill(pages_, std::byte{});
}

Buffer Buffer::on_host(std::size_t size, const Placement& place) {
  if (!place.on_gpu() || size == 0) return {size, place};
  Buffer buffer(size, {.numa_node = place.numa_node});
  const Gpu& gpu = Gpu::numbered(place.gpu);
  gpu.pin(buffer.pages_);
  buffer.owner_ = {buffer.data(),
                   [&gpu, mapping = buffer.owner_](std::byte* memory) { gpu.unpin(memory); }};
  return buffer;
}

void Buffer::write(std::size_t offset, std::span<const std::byte> from) const {
  if (gpu_ != nullptr) return gpu_->copy_in(data() + offset, from);
  std::ranges::copy(from, data() + offset);
}

void Buffer::read(std::size_t offset, std::span<std::byte> into) const {
  if (gpu_ != nullptr) return gpu_->copy_out(into, data() + offset);
  std::copy_n(data() + offset, into.size(), into.data());
}

}  // namespace weir::link
