#include "kernels/dispatch.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string>

#if defined(HEDGEROW_X86) && defined(_MSC_VER)
#include <immintrin.h>
#include <intrin.h>
#elif defined(HEDGEROW_X86)
#include <cpuid.h>
#elif defined(HEDGEROW_ARM) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace hedgerow::kernels {
namespace {

using Sets = std::vector<const InstructionSet*>;

#if defined(HEDGEROW_X86)

// eax, ebx, ecx, edx
std::array<unsigned, 4> cpu_info(unsigned leaf) {
  std::array<unsigned, 4> r{};
#if defined(_MSC_VER)
  __cpuidex(reinterpret_cast<int*>(r.data()), static_cast<int>(leaf), 0);
#else
  __cpuid_count(leaf, 0, r[0], r[1], r[2], r[3]);
#endif
  return r;
}

// Which registers the operating system saves when it switches threads.
unsigned saved_registers() {
#if defined(_MSC_VER)
  return static_cast<unsigned>(_xgetbv(0));
#else
  unsigned low = 0, high = 0;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

bool has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

void add_vector_sets(Sets& sets) {
  constexpr unsigned kFmaXsaveAvx = 1U << 12U | 1U << 27U | 1U << 28U;
  constexpr unsigned kAvx2Bmi2 = 1U << 5U | 1U << 8U;
  constexpr unsigned kAvx512FDqBwVl = 1U << 16U | 1U << 17U | 1U << 30U | 1U << 31U;
  constexpr unsigned kVnniBit = 1U << 11U;
#if defined(HEDGEROW_SIMDE)
  constexpr bool kEmulated = true;
#else
  constexpr bool kEmulated = false;
#endif
  if (cpu_info(0)[0] < 7 || !has(cpu_info(1)[2], kFmaXsaveAvx)) return;
  const auto features = cpu_info(7);
  if (!has(saved_registers(), 0x6) || !has(features[1], kAvx2Bmi2)) return;
  sets.push_back(&kAvx2);
  if (!kEmulated && !(has(saved_registers(), 0xe6) && has(features[1], kAvx512FDqBwVl))) return;
  sets.push_back(&kAvx512);
  if (kEmulated || has(features[2], kVnniBit)) sets.push_back(&kAvx512Vnni);
}

#elif defined(HEDGEROW_ARM)

void add_vector_sets(Sets& sets) {
  sets.push_back(&kNeon);
#if defined(__APPLE__)
  sets.push_back(&kNeonDot);
#elif defined(__linux__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) sets.push_back(&kNeonDot);
#endif
}

#else

void add_vector_sets(Sets&) {}

#endif

const InstructionSet* find(std::string_view name) {
  std::string names;
  for (const InstructionSet* set : supported()) {
    if (set->name == name) return set;
    names += (names.empty() ? "" : ", ") + std::string(set->name);
  }
  throw std::invalid_argument("HEDGEROW_ISA must be an instruction set that this processor has (" +
                              names + "), got '" + std::string(name) + "'");
}

std::atomic<const InstructionSet*> chosen = nullptr;

}  // namespace

Sets supported() {
  Sets sets{&kBaseline};
  add_vector_sets(sets);
  return sets;
}

const InstructionSet& active() {
  if (chosen == nullptr) {
    const char* forced = std::getenv("HEDGEROW_ISA");
    chosen = forced != nullptr && *forced != '\0' ? find(forced) : supported().back();
  }
  return *chosen;
}

void activate(std::string_view name) { chosen = find(name); }

}  // namespace hedgerow::kernels
