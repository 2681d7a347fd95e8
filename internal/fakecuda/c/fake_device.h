// Stands in for the kernels' device.h. A block has one thread, and blocks run one after another.
static __thread u32 block, blocks;
static double timer_tick_ns;
static u32 timer_step;

#define KERNEL static
#define DEVICE static inline
#define SHARED static __thread

#define THREAD 0u
#define THREADS 1u
#define BLOCK block
#define BLOCKS blocks

DEVICE void sync_block(void) {}
DEVICE void fence_device(void) { __sync_synchronize(); }
DEVICE void fence_system(void) { __sync_synchronize(); }

DEVICE u32 atomic_add(volatile u32* p, u32 v) { return __sync_fetch_and_add(p, v); }
DEVICE u32 atomic_take(u32* p) { return __sync_fetch_and_and(p, 0); }

DEVICE u64 atomic_max(u64* p, u64 v) {
  u64 before = __atomic_load_n(p, __ATOMIC_RELAXED);
  while (before < v && !__atomic_compare_exchange_n(p, &before, v, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) continue;
  return before;
}

DEVICE u32 timer(void) { return timer_step ? (u32)((u64)(now_ns() / timer_tick_ns) / timer_step * timer_step) : 0; }
