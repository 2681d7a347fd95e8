// The pipeline's kernels. `make generate` compiles them to the PTX beside this file.
//
// ../reference.go is the same algorithm in Go, and ../layout.go has the same structures. All
// arithmetic is in integers, and all sums commute, so that the two agree to the bit.
//
// The code is plain C that is right for any grid and any block size that is a power of two:
// the tests' fake driver runs it on the CPU, with its own DEVICE_HEADER.
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;

#ifndef DEVICE_HEADER
#define DEVICE_HEADER "device.h"
#endif
#include DEVICE_HEADER

enum {
  MAX_THREADS = 256,
  MAX_TILES = 256,
  RADIUS = 2,
  WINDOW_US = 50000,
  MIN_POINTS = 8,
  SLOPE_SCALE = 16,
  MIN_SLOPE = 1000,
};

typedef struct {
  u16 x, y;
  i32 vx, vy;
  u32 fits;
} Vector;

typedef struct {
  u32 digest, outside, vectors, surface_ticks, flow_ticks, unused[3];
  Vector list[MAX_TILES];
} Result;

typedef struct {
  u32 vx, vy, fits;
} Tile;

// Sums across blocks. Whoever publishes one leaves it zero for the next frame.
typedef struct {
  u32 arrived, began, digest, outside;
  Tile tiles[MAX_TILES];
} Scratch;

typedef struct {
  u64 origin;  // the surface time of an event at offset 0
  u32 count, frame;
  u32 timed;  // whether the kernels time themselves
  u32 width, height, tile_shift, tile_columns, tile_count;
  const u64* events;
  u64* surface;
  Scratch* scratch;
  Result* result;
} Job;

typedef struct {
  u32 x, y, pixel;
  u64 time;
} Event;

DEVICE Event unpack(const Job* job, u64 bits) {
  Event e;
  i32 stamp = (i32)(bits >> 32);
  e.x = bits & 0xffff;
  e.y = (bits >> 16) & 0xffff;
  e.pixel = ((stamp & 1) * job->height + e.y) * job->width + e.x;
  e.time = job->origin + (i64)(stamp >> 1);
  return e;
}

DEVICE u32 mix(u32 v) {
  v = (v + 1) * 0x9e3779b1u;
  return v ^ (v >> 15);
}

// Returns the block's sum of v, to thread 0.
DEVICE u32 block_sum(u32 v) {
  SHARED u32 partial[MAX_THREADS];
  partial[THREAD] = v;
  for (u32 half = THREADS / 2; half > 0; half /= 2) {
    sync_block();
    if (THREAD < half) partial[THREAD] += partial[THREAD + half];
  }
  return partial[THREAD];
}

DEVICE void begin(const Job* job) {
  if (job->timed && BLOCK == 0 && THREAD == 0) job->scratch->began = timer();
}

DEVICE u32 ticks_since_begin(const Job* job) {
  return job->timed ? timer() - atomic_take(&job->scratch->began) : 0;
}

// Tells every thread of the last block to get here that all the grid's sums are in.
DEVICE int is_last_block(Scratch* scratch) {
  SHARED int last;
  fence_device();
  sync_block();
  if (THREAD == 0) {
    last = atomic_add(&scratch->arrived, 1) == BLOCKS - 1;
    if (last) scratch->arrived = 0;
  }
  sync_block();
  return last;
}

// Keeps the latest time of each pixel and polarity.
//
// The digest takes in how far each event raised its pixel. In whatever order the events land,
// those gains add up to the pixel's whole rise, so the digest covers the surface too.
KERNEL void surface(const Job job) {
  begin(&job);
  u32 digest = 0;
  for (u32 i = BLOCK * THREADS + THREAD; i < job.count; i += BLOCKS * THREADS) {
    Event e = unpack(&job, job.events[i]);
    if (e.x >= job.width || e.y >= job.height) {
      atomic_add(&job.scratch->outside, 1);
      continue;
    }
    u64 before = atomic_max(&job.surface[e.pixel], e.time);
    u32 gain = e.time > before ? (u32)(e.time - before) : 0;
    u32 weight = mix(e.pixel);
    digest += weight * gain + mix(weight ^ (u32)e.time);
  }
  digest = block_sum(digest);
  if (THREAD == 0) atomic_add(&job.scratch->digest, digest);

  if (is_last_block(job.scratch) && THREAD == 0) {
    u32 sum = atomic_take(&job.scratch->digest), outside = atomic_take(&job.scratch->outside);
    job.result->digest = sum + mix(job.frame);
    job.result->outside = outside;
    job.result->surface_ticks = ticks_since_begin(&job);
  }
}

// Fits dt = a dx + b dy + c to the event's recent neighbours, and adds the flow to its tile.
DEVICE void fit(const Job* job, Event e) {
  const u64* centre = &job->surface[e.pixel];
  if (*centre != e.time) return;  // a later event of this pixel stands for it

  i32 n = 0, sx = 0, sy = 0, sxx = 0, syy = 0, sxy = 0, st = 0, sxt = 0, syt = 0;
  i64 stt = 0;
#ifdef __clang__
#pragma unroll
#endif
  for (i32 i = 0; i < (2 * RADIUS + 1) * (2 * RADIUS + 1); i++) {
    i32 dx = i % (2 * RADIUS + 1) - RADIUS, dy = i / (2 * RADIUS + 1) - RADIUS;
    // No branches, so that all the loads are in flight at once.
    i32 inside = (e.x + dx < job->width) & (e.y + dy < job->height);
    u64 since = centre[inside * (dy * (i32)job->width + dx)] - e.time;
    i32 use = inside & (since + WINDOW_US <= 2 * WINDOW_US);
    i32 dt = use * (i32)since;
    n += use;
    sx += use * dx, sy += use * dy;
    sxx += use * dx * dx, syy += use * dy * dy, sxy += use * dx * dy;
    st += dt, sxt += dx * dt, syt += dy * dt;
    stt += (i64)dt * dt;
  }
  if (n < MIN_POINTS) return;

  i64 xx = n * sxx - sx * sx, yy = n * syy - sy * sy, xy = n * sxy - sx * sy;
  i64 xt = n * sxt - sx * st, yt = n * syt - sy * st, tt = n * stt - (i64)st * st;
  i64 determinant = xx * yy - xy * xy;
  if (determinant <= 0) return;
  i64 a = SLOPE_SCALE * (xt * yy - yt * xy) / determinant;
  i64 b = SLOPE_SCALE * (yt * xx - xt * xy) / determinant;
  i64 slope2 = a * a + b * b;
  if (slope2 < MIN_SLOPE * MIN_SLOPE || 4 * (a * xt + b * yt) < 3 * SLOPE_SCALE * tt) return;

  Tile* tile = &job->scratch->tiles[(e.y >> job->tile_shift) * job->tile_columns + (e.x >> job->tile_shift)];
  atomic_add(&tile->vx, (u32)(SLOPE_SCALE * 1000000LL * a / slope2));
  atomic_add(&tile->vy, (u32)(SLOPE_SCALE * 1000000LL * b / slope2));
  atomic_add(&tile->fits, 1);
}

// Fits a plane at each event, and lists the mean flow of every tile that has any.
KERNEL void flow(const Job job) {
  SHARED u32 listed;
  begin(&job);
  for (u32 i = BLOCK * THREADS + THREAD; i < job.count; i += BLOCKS * THREADS) {
    Event e = unpack(&job, job.events[i]);
    if (e.x < job.width && e.y < job.height) fit(&job, e);
  }
  if (THREAD == 0) listed = 0;
  if (!is_last_block(job.scratch)) return;

  for (u32 i = THREAD; i < job.tile_count; i += THREADS) {
    Tile* tile = &job.scratch->tiles[i];
    i32 vx = atomic_take(&tile->vx), vy = atomic_take(&tile->vy), fits = atomic_take(&tile->fits);
    if (fits == 0) continue;
    Vector* v = &job.result->list[atomic_add(&listed, 1)];
    v->x = i % job.tile_columns << job.tile_shift;
    v->y = i / job.tile_columns << job.tile_shift;
    v->vx = vx / fits;
    v->vy = vy / fits;
    v->fits = fits;
  }
  sync_block();
  if (THREAD == 0) {
    job.result->vectors = listed;
    job.result->flow_ticks = ticks_since_begin(&job);
  }
}

// Writes the timer's smallest step (0 if it stands still), then its reading.
KERNEL void read_timer(u32* out) {
  u32 step = 0, last = timer();
  for (u32 tries = 0, steps = 0; steps < 4 && tries < 100000; tries++) {
    u32 now = timer();
    if (now == last) continue;
    if (step == 0 || now - last < step) step = now - last;
    last = now;
    steps++;
  }
  out[0] = step;
  out[1] = last;
}
