// The first step of a frame, which the launched kernels and the resident one share. flow.h has the second.
//
// pipeline/reference.go and fit.go are the same algorithm in Go. All results are integers, and
// all sums commute, so that the two agree to the bit.

// A fit looks this far from its event, and the surface's border is as wide.
enum { RADIUS = 2 };

typedef struct {
  u32 x, y;
  u32 pixel, cell;  // its place in the sensor, which the digest takes in, and in the surface
  u64 time;
} Event;

// A block's share of a frame's events. It starts at a multiple of 8.
typedef struct {
  u32 first, end;
  u64 origin;
  const u64* narrow;  // if not null, events 2i and 2i + 1 are the halves of narrow[i]
} Slice;

DEVICE Slice slice_of(Header header, u32 block, u32 chunk) {
  u32 first = block * chunk;
  Slice slice = {first, first + chunk < header.count ? first + chunk : header.count, header.origin, 0};
  return slice;
}

DEVICE Event unpack(const Job* job, u64 origin, u64 bits) {
  Event e;
  i32 stamp = (i32)(bits >> 32);
  e.x = bits & 0xffff;
  e.y = (bits >> 16) & 0xffff;
  e.pixel = ((stamp & 1) * job->height + e.y) * job->width + e.x;
  e.cell = ((stamp & 1) * (job->height + 2 * RADIUS) + e.y + RADIUS) * job->stride + e.x + RADIUS;
  e.time = origin + (i64)(stamp >> 1);
  return e;
}

DEVICE u64 widen(const Job* job, u32 narrow) {
  u32 x = narrow & ((1 << job->x_bits) - 1), y = (narrow >> job->x_bits) & ((1 << job->y_bits) - 1);
  return x | y << 16 | (u64)(narrow >> (job->x_bits + job->y_bits)) << 32;
}

DEVICE int is_inside(const Job* job, Event e) { return (e.x < job->width) & (e.y < job->height); }

DEVICE u32 mix(u32 v) {
  v = (v + 1) * 0x9e3779b1u;
  return v ^ (v >> 15);
}

// Returns the block's sum of v, to thread 0. It uses no shuffles, whose PTX differs between generations.
DEVICE u32 block_sum(u32 v) {
  enum { SIDE = 16 };
  SHARED u32 partial[THREADS];
  partial[THREAD] = v;
  sync_block();
  if (THREAD < SIDE) {
    UNROLL
    for (u32 i = SIDE; i < THREADS; i += SIDE) v += partial[THREAD + i];
    partial[THREAD] = v;
  }
  sync_block();
  if (THREAD == 0) {
    UNROLL
    for (u32 i = 1; i < SIDE && i < THREADS; i++) v += partial[i];
  }
  return v;
}

// Tells every thread of the last block to get here that all blocks' sums are in.
DEVICE int is_last_block(const Job* job) {
  SHARED int last;
  fence_device();
  sync_block();
  if (THREAD == 0) {
    last = atomic_add(&job->scratch->arrived, 1) == job->blocks - 1;
    if (last) job->scratch->arrived = 0;
  }
  sync_block();
  return last;
}

// Keeps the latest time of each pixel and polarity, and returns this thread's part of the slice's digest.
//
// The digest takes in how far each event raised its pixel. In whatever order the events land,
// those gains add up to the pixel's whole rise, so the digest covers the surface too.
DEVICE u32 fold(const Job* job, Slice slice, volatile u32* outside) {
  // A thread issues all its loads, then all its atomics, and only then uses a result:
  // it waits once for the host's memory and once for the GPU's, however many events it has.
  enum { PAIRS = 2, EVENTS = 2 * PAIRS };
  u32 digest = 0;
  for (u32 base = slice.first + 2 * THREAD; base < slice.end; base += EVENTS * THREADS) {
    u64 bits[EVENTS] = {0}, before[EVENTS] = {0};
    UNROLL
    for (u32 k = 0; k < EVENTS; k += 2) {
      u32 i = base + k * THREADS;
      if (i < slice.end && slice.narrow) bits[k] = *(const volatile u64*)&slice.narrow[i / 2];
      if (i < slice.end && !slice.narrow) load_pair(job->events + i, &bits[k], &bits[k + 1]);
    }
    UNROLL
    for (u32 k = 0; k < EVENTS; k += 2)
      if (slice.narrow) bits[k + 1] = widen(job, (u32)(bits[k] >> 32)), bits[k] = widen(job, (u32)bits[k]);

    int folded[EVENTS];
    UNROLL
    for (u32 k = 0; k < EVENTS; k++) {
      u32 i = base + (k & ~1u) * THREADS + (k & 1);
      Event e = unpack(job, slice.origin, bits[k]);
      folded[k] = i < slice.end && is_inside(job, e);
      if (folded[k]) before[k] = atomic_max(&job->surface[e.cell], e.time);
      if (i < slice.end && !folded[k]) atomic_add(outside, 1);
      if (i < slice.end && job->with_flow && job->kept != job->events) job->kept[i] = bits[k];
    }

    UNROLL
    for (u32 k = 0; k < EVENTS; k++) {
      Event e = unpack(job, slice.origin, bits[k]);
      u32 gain = e.time > before[k] ? (u32)(e.time - before[k]) : 0, weight = mix(e.pixel);
      digest += folded[k] * (weight * gain + mix(weight ^ (u32)e.time));
    }
  }
  return digest;
}
