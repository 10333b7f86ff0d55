// The CUDA library: the shared kernels in CUDA's dialect, and the host that queues them.
#include <cuda_runtime.h>

#include <cstdint>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i32 = int32_t;
using i64 = int64_t;

// Seven groups a multiprocessor leave each thread 72 registers, which is enough for every kernel.
#define SIGNATURE(name, Parameters, ...) \
  __global__ void __launch_bounds__(kGroup, 7) kernel_##name(const Parameters p, __VA_ARGS__)
#define THREAD (blockIdx.x * kGroup + threadIdx.x)
#define IN(type, name, slot) const type *__restrict__ name
#define OUT(type, name, slot) type *name
#define POINTER(type) type *
#define FUNCTION static __device__ __forceinline__
#define SHARED __shared__
#define COUNTER u32
#define UNROLL _Pragma("unroll")

FUNCTION void count(u32 *counter) { atomicAdd(counter, 1u); }
FUNCTION void syncWarp() { __syncwarp(); }
FUNCTION void syncGroup() { __syncthreads(); }
FUNCTION u32 shuffleDown(u32 value, u32 gap) { return __shfl_down_sync(0xffffffffu, value, gap); }
FUNCTION float squareRoot(float value) { return sqrtf(value); }
FUNCTION float nearestWhole(float value) { return rintf(value); }

FUNCTION double asDouble(u64 real) { return __longlong_as_double(i64(real)); }
FUNCTION u64 realOf(double value) { return u64(__double_as_longlong(value)); }
FUNCTION u64 realOfWhole(u64 whole) { return realOf(double(i64(whole))); }
FUNCTION u64 realOfSingle(u32 single) { return realOf(__uint_as_float(single)); }
FUNCTION u32 singleOfReal(u64 real) { return __float_as_uint(float(asDouble(real))); }
// These two are never fused, so the sums are those of the other GPUs.
FUNCTION u64 addReals(u64 a, u64 b) { return realOf(__dadd_rn(asDouble(a), asDouble(b))); }
FUNCTION u64 multiplyReals(u64 a, u64 b) { return realOf(__dmul_rn(asDouble(a), asDouble(b))); }

#include "../gpu/kernels.h"
// The table lists the kernels,
#include "launch.cuh"
// and the host launches through the table.
#include "host.cuh"
