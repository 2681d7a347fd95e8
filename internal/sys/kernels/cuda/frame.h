// The steps of a frame, which the launched kernels and the resident one share.
//
// pipeline/reference.go is the same algorithm in Go. All arithmetic is in integers, and all sums
// commute, so that the two agree to the bit.
enum {
  RADIUS = 2,
  WINDOW_US = 50000,
  MIN_POINTS = 8,
  SLOPE_SCALE = 16,
  MIN_SLOPE = 1000,
};

typedef struct {
  u32 x, y, pixel;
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

// Keeps the latest time of each pixel and polarity, and returns the slice's digest to thread 0.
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
      if (folded[k]) before[k] = atomic_max(&job->surface[e.pixel], e.time);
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
  return block_sum(digest);
}

// Fits dt = a dx + b dy + c to the event's recent neighbours, and adds the flow to its tile.
DEVICE void fit(const Job* job, Event e) {
  const u64* centre = &job->surface[e.pixel];
  if (load_fresh(centre) != e.time) return;  // a later event of this pixel stands for it

  i32 n = 0, sx = 0, sy = 0, sxx = 0, syy = 0, sxy = 0, st = 0, sxt = 0, syt = 0;
  i64 stt = 0;
  UNROLL
  for (i32 i = 0; i < (2 * RADIUS + 1) * (2 * RADIUS + 1); i++) {
    i32 dx = i % (2 * RADIUS + 1) - RADIUS, dy = i / (2 * RADIUS + 1) - RADIUS;
    // No branches, so that all the loads are in flight at once.
    i32 inside = (e.x + dx < job->width) & (e.y + dy < job->height);
    u64 since = load_fresh(centre + inside * (dy * (i32)job->width + dx)) - e.time;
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

DEVICE void fit_slice(const Job* job, Slice slice) {
  for (u32 i = slice.first + THREAD; i < slice.end; i += THREADS) {
    Event e = unpack(job, slice.origin, load_fresh(job->kept + i));
    if (is_inside(job, e)) fit(job, e);
  }
}

// Lists the mean flow of every tile that has any, and returns their number. One block does this.
DEVICE u32 list_tiles(const Job* job) {
  SHARED u32 listed;
  if (THREAD == 0) listed = 0;
  sync_block();
  for (u32 i = THREAD; i < job->tile_count; i += THREADS) {
    Tile* tile = &job->scratch->tiles[i];
    i32 vx = atomic_take(&tile->vx), vy = atomic_take(&tile->vy), fits = atomic_take(&tile->fits);
    if (fits == 0) continue;
    Vector v = {(u16)(i % job->tile_columns << job->tile_shift), (u16)(i / job->tile_columns << job->tile_shift),
                vx / fits, vy / fits, (u32)fits};
    job->result->list[atomic_add(&listed, 1)] = v;
    if (job->polled) fence_system();
  }
  sync_block();
  return listed;
}
