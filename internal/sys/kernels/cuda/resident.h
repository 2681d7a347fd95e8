// A kernel that stays on the GPU, and serves a frame each time that its bells ring.
//
// Every wait ends with the kernel's lease, so it leaves by itself whatever becomes of the host.
// A block that leaves in the middle of a frame saves its place, and the next launch goes on there.

DEVICE u32 seal(u32 frame, Quad q) { return mix(mix(mix(mix(frame) ^ q.a) ^ q.b) ^ q.c); }

DEVICE int has_expired(const Job* job, u32 born) { return timer() - born > job->lease; }

// Reads of one address in the host's memory take turns. So the first block of each bell polls it,
// and passes the message on to the others through the GPU's memory.
DEVICE Quad poll_bell(const Job* job, u32 born, u32 frame) {
  u32 bell = BLOCK / job->blocks_per_bell, first = BLOCK % job->blocks_per_bell == 0;
  Quad* relay = &job->scratch->relays[bell].message;
  for (const Quad* source = first ? &job->bells[bell].message : relay; !has_expired(job, born); relax()) {
    Quad q = load_quad(source);
    if (q.d != seal(frame, q) || ((q.c & BELL_QUIT) && q.a != job->launch)) continue;
    if (first) store_quad(relay, q);
    return q;
  }
  Quad quit = {0, 0, BELL_QUIT, 0};
  return quit;
}

// Fills in the header of the frame that it numbers. Returns 0 if it is time to leave.
DEVICE int await_bell(const Job* job, u32 born, Header* header) {
  SHARED u32 origin_low, origin_high, count;
  sync_block();
  if (THREAD == 0) {
    Quad q = poll_bell(job, born, header->frame);
    origin_low = q.a, origin_high = q.b, count = q.c;
  }
  sync_block();
  u32 flags = count;
  header->origin = (u64)origin_high << 32 | origin_low;
  header->count = flags & (BELL_TIMED - 1);
  header->timed = flags & BELL_TIMED;
  header->narrow = flags & BELL_NARROW;
  return !(flags & BELL_QUIT);
}

// Waits until every block has folded its slice of the frame. Returns 0 if it is time to leave.
DEVICE int await_slices(const Job* job, u32 born, u32 frame) {
  SHARED int complete;
  if (THREAD == 0) {
    const u32* folded = &job->scratch->folded_slices;
    int all;
    while (!(all = load_signal(folded) == (frame + 1) * job->blocks) && !has_expired(job, born)) relax();
    complete = all;
  }
  sync_block();
  return complete;
}

DEVICE Slice resident_slice(const Job* job, Header header) {
  u32 chunk = (header.count + 8 * job->blocks - 1) / (8 * job->blocks) * 8;
  Slice slice = slice_of(header, BLOCK, chunk);
  // A bell's narrow events begin where its wide ones would.
  if (header.narrow) slice.narrow = job->events + (BLOCK - BLOCK % job->blocks_per_bell) * chunk / 2;
  return slice;
}

DEVICE void post(Quad* to, u32 frame, u32 a, u32 b) {
  Quad q = {a, b, 0, 0};
  q.d = seal(frame, q);
  store_quad(to, q);
}

DEVICE void post_receipt(Receipt* receipt, Header header, u32 began, u32 digest, u32 count) {
  post(&receipt->message, header.frame, digest, count);
  if (header.timed) post(&receipt->times, header.frame, began, timer());
}

// Folds this block's slice, and tells the other blocks before it tells the host.
DEVICE void serve_slice(const Job* job, Header header, volatile u32* outside) {
  u32 began = header.timed ? timer() : 0;
  u32 digest = fold(job, resident_slice(job, header), outside);
  if (job->with_flow) {
    fence_device();
    sync_block();
    if (THREAD == 0) atomic_add(&job->scratch->folded_slices, 1);
  }
  digest = block_sum(digest);
  if (THREAD == 0) post_receipt(&job->receipts[BLOCK], header, began, digest, *outside);
}

// The list may reach the host after its receipt. The digest tells the host when all of it is there,
// which is sooner than a fence would.
DEVICE void serve_flow(const Job* job, Header header) {
  u32 began = header.timed ? timer() : 0;
  fit_share(job, header);
  if (!is_last_block(job)) return;
  List list = list_tiles(job, 0);
  if (THREAD == 0) post_receipt(&job->receipts[job->blocks], header, began, list.digest, list.length);
}

KERNEL ONE_BLOCK_EACH void resident(const Job job) {
  SHARED u32 outside;
  u32 born = timer();
  Progress p = job.scratch->progress[BLOCK];
  for (;; p.folded = 0, p.header.frame++) {
    if (!p.folded) {
      if (THREAD == 0) outside = 0;
      if (!await_bell(&job, born, &p.header)) break;
      serve_slice(&job, p.header, &outside);
      p.folded = 1;
    }
    if (!job.with_flow) continue;
    if (!await_slices(&job, born, p.header.frame)) break;
    serve_flow(&job, p.header);
  }
  if (THREAD == 0) job.scratch->progress[BLOCK] = p;
}
