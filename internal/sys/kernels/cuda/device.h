// What the kernels need of the GPU, without the CUDA toolkit's headers.
// Nothing here is newer than PTX 4.0 and sm_32, the Jetson TK1.
#include <__clang_cuda_builtin_vars.h>

#define KERNEL extern "C" __attribute__((global))
// For a kernel that has a multiprocessor for each block, and so may take registers for many loads at once.
#define ONE_BLOCK_EACH __attribute__((launch_bounds(THREADS, 1)))
#define DEVICE static inline __attribute__((device, always_inline))
// Volatile, because clang 14 otherwise moves reads of shared variables across barriers.
#define SHARED volatile __attribute__((shared))
#define UNROLL _Pragma("unroll")

#define THREAD threadIdx.x
#define THREADS 256  // in every launch, but for read_timer and idle
#define WARP 32
#define BLOCK blockIdx.x
#define BLOCKS gridDim.x

DEVICE void sync_block(void) { asm volatile("bar.sync 0;" ::: "memory"); }
DEVICE void fence_device(void) { asm volatile("membar.gl;" ::: "memory"); }
DEVICE void fence_system(void) { asm volatile("membar.sys;" ::: "memory"); }

DEVICE u32 atomic_add(volatile u32* p, u32 v) { return __nvvm_atom_add_gen_i((int*)p, v); }
DEVICE u32 atomic_take(u32* p) { return __nvvm_atom_xchg_gen_i((int*)p, 0); }
DEVICE void atomic_add_wide(u64* p, u64 v) { __nvvm_atom_add_gen_ll((i64*)p, v); }
DEVICE u64 atomic_take_wide(u64* p) { return __nvvm_atom_xchg_gen_ll((i64*)p, 0); }
DEVICE u64 atomic_max(u64* p, u64 v) { return __nvvm_atom_max_gen_ull(p, v); }

// This is at most two units in the last place off.
DEVICE float rough_quotient(float a, float b) { return __nvvm_div_approx_ftz_f(a, b); }

// The low half is enough for differences, and cannot tear as a 64-bit read does on old Jetsons.
DEVICE u32 timer(void) {
  u32 ticks;
  asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(ticks));
  return ticks;
}

DEVICE u32 cycles(void) {
  u32 count;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(count));
  return count;
}

// Called in every polling loop. A GPU has nothing to yield to.
DEVICE void relax(void) {}

#if __SIZEOF_POINTER__ == 8
#define ADDRESS "l"
#else
#define ADDRESS "r"
#endif

// These two read what another block wrote, past this multiprocessor's own cache.
DEVICE u64 load_fresh(const u64* p) {
  u64 v;
  asm volatile("ld.cg.u64 %0, [%1];" : "=l"(v) : ADDRESS(p));
  return v;
}

DEVICE void load_fresh_pair(const u64* p, u64* first, u64* second) {
  asm volatile("ld.cg.v2.u64 {%0, %1}, [%2];" : "=l"(*first), "=l"(*second) : ADDRESS(p));
}

// Polls a word that other blocks write. What they fenced before it can then be read past the cache.
DEVICE u32 load_signal(const u32* p) { return *(const volatile u32*)p; }

// These three move 16 aligned bytes from or to the host in one request, past every cache.
DEVICE void load_pair(const u64* p, u64* first, u64* second) {
  asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];" : "=l"(*first), "=l"(*second) : ADDRESS(p));
}

DEVICE Quad load_quad(const Quad* p) {
  Quad q;
  asm volatile("ld.volatile.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(q.a), "=r"(q.b), "=r"(q.c), "=r"(q.d) : ADDRESS(p));
  return q;
}

DEVICE void store_quad(Quad* p, Quad q) {
  asm volatile("st.volatile.v4.u32 [%4], {%0, %1, %2, %3};" ::"r"(q.a), "r"(q.b), "r"(q.c), "r"(q.d), ADDRESS(p) : "memory");
}
