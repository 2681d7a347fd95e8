// What the pipeline's kernels share with the host. pipeline/layout.go has the same structures.
enum { MAX_TILES = 256, MAX_RESIDENT_BLOCKS = 64 };

// What differs from frame to frame.
typedef struct {
  u64 origin;  // the surface time of an event at offset 0
  u32 count, frame;
  u32 timed;   // whether the kernels time themselves
  u32 narrow;  // whether a bell's events are staged in 32 bits each
} Header;

typedef struct {
  u32 digest, outside, vectors, surface_ticks, flow_ticks;
  u32 done;  // the flag: the frame's number plus one, written last
  u32 unused[2];
  Quad list[MAX_TILES];  // a tile's x and y in 16 bits each, its mean vx and vy, and its number of fits
} Result;

// A bell and a receipt are a Quad whose last word seals the other three and the frame's number.
// A stale or half-written one breaks the seal, so each crosses the bus once, with no fence.
typedef struct {
  Quad message;  // the origin's halves, and the count with the BELL flags. To quit, the launch's number
  u32 unused[28];
} Bell;

enum { BELL_TIMED = 1 << 24, BELL_QUIT = 1 << 25, BELL_NARROW = 1 << 26 };

typedef struct {
  Quad message;  // of a slice, its digest and its events outside the sensor; of the list, its digest and length
  Quad times;    // in a timed frame, when the work began and ended
} Receipt;

// Each word has a sum of velocities in its high half, and their number in its low half.
typedef struct {
  u64 x, y;
  u32 unused[28];  // atomics on one cache line take turns
} Tile;

// Where a resident block was when it left.
typedef struct {
  Header header;
  u32 folded, unused;
} Progress;

// The GPU's own state. Whoever publishes a sum leaves it zero for the next frame.
typedef struct {
  Header header;  // what surface read, for flow
  u32 arrived, began, digest, outside, folded_slices, unused[21];
  Bell relays[MAX_RESIDENT_BLOCKS];
  Tile tiles[MAX_TILES];
  Progress progress[MAX_RESIDENT_BLOCKS];
} Scratch;

typedef struct {
  Header header;
  u32 width, height, stride;  // the stride is that of the surface's rows, and is even
  u32 tile_shift, tile_columns, tile_count;
  u32 x_bits, y_bits;  // of a narrow event, whose stamp takes the rest
  u32 with_flow;
  u32 polled;                      // the host polls memory, and does not wait for the kernel's end
  u32 chunk, first_block, blocks;  // events per block; this launch's place among the frame's blocks
  u32 blocks_per_bell, lease;      // of the resident kernel; the lease is in timer ticks
  u32 launch;                      // which of its launches this is
  const Header* stored_header;     // replaces header in a graph, whose parameters are fixed
  const u64* events;
  u64* kept;  // the events in the GPU's memory, for the fit; fold fills it if it is not events
  u64* surface;  // for each polarity, the sensor within a border that stays zero
  Scratch* scratch;
  Result* result;
  const Bell* bells;
  Receipt* receipts;  // one for each block, and then the list's
} Job;
