// What the pipeline's kernels share with the host. pipeline/layout.go has the same structures.
enum { MAX_TILES = 256, MAX_RESIDENT_BLOCKS = 64 };

// What differs from frame to frame.
typedef struct {
  u64 origin;  // the surface time of an event at offset 0
  u32 count, frame;
  u32 timed;   // whether the kernels time themselves
  u32 narrow;  // whether a bell's events are staged in 32 bits each
} Header;

typedef struct __attribute__((aligned(16))) {
  u16 x, y;
  i32 vx, vy;
  u32 fits;
} Vector;

typedef struct {
  u32 digest, outside, vectors, surface_ticks, flow_ticks;
  u32 done;  // the flag: the frame's number plus one, written last
  u32 unused[2];
  Vector list[MAX_TILES];
} Result;

// A bell and a receipt are a Quad whose last word seals the other three and the frame's number.
// A stale or half-written one breaks the seal, so each crosses the bus once, with no fence.
typedef struct {
  Quad message;  // the origin's halves, and the count with the BELL flags. To quit, the launch's number
  u32 unused[28];
} Bell;

enum { BELL_TIMED = 1 << 24, BELL_QUIT = 1 << 25, BELL_NARROW = 1 << 26 };

typedef struct {
  Quad message;  // the slice's digest, its events outside the sensor, and the length of the list
  u32 began, ended, unused[2];
} Receipt;

typedef struct {
  u32 vx, vy, fits;
  u32 unused[29];  // atomics on one cache line take turns
} Tile;

// Where a resident block was when it left.
typedef struct {
  Header header;
  u32 folded, digest, outside, unused;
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
  u32 width, height, tile_shift, tile_columns, tile_count;
  u32 x_bits, y_bits;  // of a narrow event, whose stamp takes the rest
  u32 with_flow;
  u32 polled;                      // the host polls memory, and does not wait for the kernel's end
  u32 chunk, first_block, blocks;  // events per block; this launch's place among the frame's blocks
  u32 blocks_per_bell, lease;      // of the resident kernel; the lease is in timer ticks
  u32 launch, unused;              // which of its launches this is
  const Header* stored_header;     // replaces header in a graph, whose parameters are fixed
  const u64* events;
  u64* kept;  // the events in the GPU's memory, for the fit; fold fills it if it is not events
  u64* surface;
  Scratch* scratch;
  Result* result;
  const Bell* bells;
  Receipt* receipts;
} Job;
