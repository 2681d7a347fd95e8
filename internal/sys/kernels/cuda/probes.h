// Small kernels that measure the GPU itself. ../probes.go has their parameters.

// Waits for the timer's next step, and returns its reading. It gives up on a timer that stands still.
DEVICE u32 next_tick(void) {
  u32 last = timer(), now = last;
  for (u32 tries = 0; now == last && tries < 20000; tries++) now = timer();
  return now;
}

// Writes the timer's smallest step (0 if it stands still), then its reading.
KERNEL void read_timer(u32* out) {
  u32 step = ~0u, last = next_tick();
  for (int i = 0; i < 4; i++) {
    u32 now = next_tick();
    if (now - last < step) step = now - last;
    last = now;
  }
  out[0] = step;
  out[1] = last;
}

typedef struct {
  u32* flag;  // may be null
  u32 value;
  u32 ticks;
} Idle;

// Does nothing, for so many timer ticks, and then sets the flag.
KERNEL void idle(const Idle idle) {
  if (idle.ticks) {
    u32 began = timer();
    while (timer() - began < idle.ticks) relax();
  }
  if (idle.flag) *(volatile u32*)idle.flag = idle.value;
}

typedef struct {
  const u64* data;
  u32* out;  // the ticks and the cycles that block 0 took, then a sum that keeps the loads alive
  u32 words, unused;
} Scan;

// Reads memory. It starts and ends on a step of the timer, so that even a coarse one gives the clock rate.
KERNEL void scan(const Scan scan) {
  int timing = BLOCK == 0 && THREAD == 0;
  u32 began = timing ? next_tick() : 0, began_cycles = cycles(), sum = 0;
  for (u32 i = BLOCK * THREADS + THREAD; i < scan.words; i += BLOCKS * THREADS) sum += (u32)load_fresh(scan.data + i);
  sum = block_sum(sum);
  if (THREAD == 0) atomic_add(&scan.out[2], sum);
  if (timing) {
    u32 ticks = next_tick() - began, taken = cycles() - began_cycles;
    scan.out[0] = ticks;
    scan.out[1] = taken;
  }
}
