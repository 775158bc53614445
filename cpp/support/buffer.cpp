#include "support/buffer.hpp"

#include <cstdint>
#include <cstring>
#include <new>

// The sanitizers see only what comes from `new`.
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HEDGEROW_MAPPED
#include <sys/mman.h>
#endif

namespace hedgerow {
namespace {

constexpr std::size_t kCacheLine = 64;

// The allocator's own aligned blocks are several times slower to get, which calls of one row feel.
// The byte before a block says how far it is from the start of its allocation.
std::byte* allocate(std::size_t bytes) {
  auto* start = static_cast<std::byte*>(::operator new(bytes + kCacheLine));
  const std::size_t offset = kCacheLine - reinterpret_cast<std::uintptr_t>(start) % kCacheLine;
  start[offset - 1] = static_cast<std::byte>(offset);
  return start + offset;
}

#if defined(HEDGEROW_MAPPED)
constexpr std::size_t kHugePage = std::size_t{2} << 20U;

std::byte* mapped(void* address, std::size_t bytes) {
  if (address == MAP_FAILED) throw std::bad_alloc();
  madvise(address, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(address);
}
#endif

}  // namespace

Buffer::~Buffer() {
#if defined(HEDGEROW_MAPPED)
  if (capacity_ >= kHugePage) {
    munmap(data_, capacity_);
    return;
  }
#endif
  if (data_ != nullptr) ::operator delete(data_ - static_cast<std::size_t>(data_[-1]));
}

void Buffer::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return;
  bytes = std::max(bytes, capacity_ + capacity_ / 4);
  Buffer larger;
#if defined(HEDGEROW_MAPPED)
  if (bytes >= kHugePage) {
    bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
    if (capacity_ >= kHugePage) {
      data_ = mapped(mremap(data_, capacity_, bytes, MREMAP_MAYMOVE), bytes);
      capacity_ = bytes;
      return;
    }
    larger.data_ = mapped(
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes);
  }
#endif
  if (larger.data_ == nullptr) larger.data_ = allocate(bytes);
  larger.capacity_ = bytes;
  if (capacity_ > 0) std::memcpy(larger.data_, data_, capacity_);
  swap(larger);
}

}  // namespace hedgerow
