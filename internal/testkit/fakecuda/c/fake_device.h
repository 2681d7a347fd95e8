// Stands in for the kernels' device.h. A block has one thread.
#include <unistd.h>

static __thread u32 block, blocks;
static double timer_tick_ns;
static double clock_ghz;
static u32 timer_step;
static int reorder_stores;

#define KERNEL static
#define ONE_BLOCK_EACH
#define DEVICE static inline
#define SHARED static __thread
#define UNROLL

#define THREAD 0u
#define THREADS 1u
#define WARP 1u
#define BLOCK block
#define BLOCKS blocks

// The seal is written first, so that a reader can see the quad torn.
DEVICE void write_quad(volatile Quad* to, Quad q) {
  __sync_synchronize();
  to->d = q.d;
  to->a = q.a;
  to->b = q.b;
  to->c = q.c;
}

// With reorder_stores, a block's quads wait for its next fence, poll or end, and then land slowly, the last first.
enum { MOST_HELD = 512 };
static __thread struct {
  Quad *to, value;
} held[MOST_HELD];
static __thread u32 held_count;

DEVICE void release_stores(void) {
  for (; held_count > 0; usleep(20)) {
    held_count--;
    write_quad(held[held_count].to, held[held_count].value);
  }
  __sync_synchronize();
}

DEVICE void sync_block(void) {}
DEVICE void fence_device(void) { release_stores(); }
DEVICE void fence_system(void) { release_stores(); }

DEVICE u32 atomic_add(volatile u32* p, u32 v) { return __sync_fetch_and_add(p, v); }
DEVICE u32 atomic_take(u32* p) { return __sync_fetch_and_and(p, 0); }
DEVICE void atomic_add_wide(u64* p, u64 v) { __sync_fetch_and_add(p, v); }
DEVICE u64 atomic_take_wide(u64* p) { return __sync_fetch_and_and(p, 0); }

DEVICE u64 atomic_max(u64* p, u64 v) {
  u64 before = __atomic_load_n(p, __ATOMIC_RELAXED);
  while (before < v && !__atomic_compare_exchange_n(p, &before, v, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) continue;
  return before;
}

DEVICE float rough_quotient(float a, float b) { return a / b; }

DEVICE u32 timer(void) { return timer_step ? (u32)((u64)(now_ns() / timer_tick_ns) / timer_step * timer_step) : 0; }
DEVICE u32 cycles(void) { return (u32)(u64)(now_ns() * clock_ghz); }

DEVICE void relax(void) {
  release_stores();
  usleep(20);
}

DEVICE u64 load_fresh(const u64* p) { return *(const volatile u64*)p; }
DEVICE u32 load_signal(const u32* p) { return __atomic_load_n(p, __ATOMIC_ACQUIRE); }

DEVICE void check_alignment(const void* p) {
  if ((uintptr_t)p % 16) abort();
}

DEVICE void load_pair(const u64* p, u64* first, u64* second) {
  check_alignment(p);
  *first = load_fresh(p);
  *second = load_fresh(p + 1);
}

DEVICE void load_fresh_pair(const u64* p, u64* first, u64* second) { load_pair(p, first, second); }

// A word at a time, with the seal read last, so that it can be torn.
DEVICE Quad load_quad(const Quad* p) {
  check_alignment(p);
  const volatile Quad* from = p;
  Quad q;
  q.a = from->a;
  q.b = from->b;
  q.c = from->c;
  q.d = from->d;
  __sync_synchronize();
  return q;
}

DEVICE void store_quad(Quad* p, Quad q) {
  check_alignment(p);
  if (!reorder_stores || held_count == MOST_HELD) {
    write_quad(p, q);
    return;
  }
  held[held_count].to = p;
  held[held_count++].value = q;
}
