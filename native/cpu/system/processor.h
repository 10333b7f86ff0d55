// Which kernels an x86-64 processor can run. __builtin_cpu_supports would need a runtime that cross-compilers lack.
#pragma once
#ifdef __x86_64__
#include <cpuid.h>

#include <cstdint>

namespace sk {

inline bool hasAll(uint32_t word, uint32_t bits) { return (word & bits) == bits; }

struct CpuidLeaf {
  uint32_t a = 0, b = 0, c = 0, d = 0;
  explicit CpuidLeaf(uint32_t leaf) { __get_cpuid_count(leaf, 0, &a, &b, &c, &d); }
};

// A bit for each set of registers that the operating system saves when it switches threads.
inline uint32_t savedRegisters() {
  uint32_t low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

inline bool runsAvx2Kernels() {
  constexpr uint32_t kXmmAndYmm = 0x06;
  static const bool runs = hasAll(CpuidLeaf(1).c, bit_OSXSAVE | bit_FMA) &&
                           hasAll(CpuidLeaf(7).b, bit_AVX2 | bit_BMI2) && hasAll(savedRegisters(), kXmmAndYmm);
  return runs;
}

inline bool runsAvx512Kernels() {
  constexpr uint32_t kMasksAndZmm = 0xe0;
  static const bool runs = runsAvx2Kernels() && hasAll(savedRegisters(), kMasksAndZmm) &&
                           hasAll(CpuidLeaf(7).b, bit_AVX512F | bit_AVX512BW | bit_AVX512VL) &&
                           hasAll(CpuidLeaf(7).c, bit_AVX512VBMI | bit_AVX512VBMI2 | bit_GFNI) &&
                           hasAll(CpuidLeaf(7).c, bit_AVX512VNNI | bit_AVX512BITALG | bit_AVX512VPOPCNTDQ);
  return runs;
}

}  // namespace sk
#endif
