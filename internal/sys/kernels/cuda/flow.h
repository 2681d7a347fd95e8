// The second step of a frame: a plane is fitted around each event, and each tile's mean flow is listed.
enum {
  WINDOW_US = 50000,
  MIN_POINTS = 8,
  SLOPE_SCALE = 16,
  MIN_SLOPE = 1000,
};

// The sums that a least-squares fit of dt = a dx + b dy + c needs.
typedef struct {
  i32 n, x, y, t, xx, yy, xy, xt, yt;
  i64 tt;
} Moments;

// Sums over the event's recent neighbours. The surface's border is never recent, so none needs a check of its place.
DEVICE Moments neighbours(const Job* job, Event e) {
  // A row is read as two aligned pairs, and the one cell that is left before or after them.
  // That moves the origin of dx by a cell for an odd x, which changes no slope.
  enum { SIDE = 2 * RADIUS + 1, SINGLE = SIDE - 1 };
  i32 odd = e.x & 1, single_dx = odd ? -RADIUS - 1 : RADIUS;
  u64 times[SIDE][SIDE];
  UNROLL
  for (i32 dy = -RADIUS; dy <= RADIUS; dy++) {
    const u64* middle = &job->surface[e.cell + odd + dy * job->stride];
    u64* row = times[dy + RADIUS];
    load_fresh_pair(middle - 2, &row[0], &row[1]);
    load_fresh_pair(middle, &row[2], &row[3]);
    row[SINGLE] = load_fresh(middle + single_dx);
  }

  Moments m = {0};
  UNROLL
  for (i32 column = 0; column < SIDE; column++) {
    i32 n = 0, y = 0, t = 0;
    UNROLL
    for (i32 dy = -RADIUS; dy <= RADIUS; dy++) {
      u64 since = times[dy + RADIUS][column] - e.time;
      i32 recent = since + WINDOW_US <= 2 * WINDOW_US, dt = recent ? (i32)since : 0;
      n += recent;
      y += recent * dy;
      t += dt;
      m.yy += recent * dy * dy;
      m.yt += dy * dt;
      m.tt += (i64)dt * dt;
    }
    i32 dx = column == SINGLE ? single_dx : column - RADIUS;
    m.n += n;
    m.x += dx * n;
    m.y += y;
    m.t += t;
    m.xx += dx * dx * n;
    m.xy += dx * y;
    m.xt += dx * t;
  }
  return m;
}

// Returns exactly a / b, for a positive b. A GPU has no instruction for that, but a fit's quotients are
// below 2^21 and the estimate is good to 21 bits, so one step corrects it.
DEVICE i32 divide(i64 a, i64 b) {
  i64 size = a < 0 ? -a : a;
  i32 quotient = (i32)rough_quotient((float)size, (float)b);
  i64 rest = size - quotient * b;
  quotient += (rest >= b) - (rest < 0);
  return a < 0 ? -quotient : quotient;
}

// Fits a plane to the event's recent neighbours, and adds the flow to its tile.
DEVICE void fit(const Job* job, Event e) {
  if (load_fresh(&job->surface[e.cell]) != e.time) return;  // a later event of this pixel stands for it
  Moments m = neighbours(job, e);
  i32 xx = m.n * m.xx - m.x * m.x, yy = m.n * m.yy - m.y * m.y, xy = m.n * m.xy - m.x * m.y;
  i32 xt = m.n * m.xt - m.x * m.t, yt = m.n * m.yt - m.y * m.t;
  i32 determinant = xx * yy - xy * xy;
  if (m.n < MIN_POINTS || determinant <= 0) return;

  i32 a = divide(SLOPE_SCALE * ((i64)xt * yy - (i64)yt * xy), determinant);
  i32 b = divide(SLOPE_SCALE * ((i64)yt * xx - (i64)xt * xy), determinant);
  i64 slope2 = (i64)a * a + (i64)b * b, tt = m.n * m.tt - (i64)m.t * m.t;
  if (slope2 < MIN_SLOPE * MIN_SLOPE || 4 * ((i64)a * xt + (i64)b * yt) < 3 * SLOPE_SCALE * tt) return;

  u32 vx = divide(SLOPE_SCALE * 1000000LL * a, slope2), vy = divide(SLOPE_SCALE * 1000000LL * b, slope2);
  Tile* tile = &job->scratch->tiles[(e.y >> job->tile_shift) * job->tile_columns + (e.x >> job->tile_shift)];
  atomic_add_wide(&tile->x, (u64)vx << 32 | 1);
  atomic_add_wide(&tile->y, (u64)vy << 32 | 1);
}

// Fits this block's share of the frame. The events that need a fit come in runs, so the blocks take
// a warp's worth each in turn, and no block is left with most of the work.
DEVICE void fit_share(const Job* job, Header header) {
  u32 first = (THREAD / WARP * job->blocks + BLOCK) * WARP + THREAD % WARP;
  for (u32 i = first; i < header.count; i += job->blocks * THREADS) {
    Event e = unpack(job, header.origin, load_fresh(job->kept + i));
    if (is_inside(job, e)) fit(job, e);
  }
}

typedef struct {
  u32 length, digest;
} List;

// Lists the mean flow of every tile that has any. One block does this.
// If it is fenced, the list reaches the host before anything that the block writes later.
DEVICE List list_tiles(const Job* job, int fenced) {
  SHARED u32 length, digest;
  if (THREAD == 0) length = 0, digest = 0;
  sync_block();
  for (u32 i = THREAD; i < job->tile_count; i += THREADS) {
    Tile* tile = &job->scratch->tiles[i];
    u64 x = atomic_take_wide(&tile->x), y = atomic_take_wide(&tile->y);
    i32 fits = (i32)x;
    if (fits == 0) continue;
    u32 left = i % job->tile_columns << job->tile_shift, top = i / job->tile_columns << job->tile_shift;
    i32 vx = (i32)(x >> 32) / fits, vy = (i32)(y >> 32) / fits;
    Quad vector = {left | top << 16, (u32)vx, (u32)vy, (u32)fits};
    store_quad(&job->result->list[atomic_add(&length, 1)], vector);
    atomic_add(&digest, mix(mix(mix(mix(left << 16 | top) ^ vx) ^ vy) ^ fits));
    if (fenced) fence_system();
  }
  sync_block();
  List list = {length, digest};
  return list;
}
