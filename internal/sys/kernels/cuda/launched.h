// The kernels that are launched for each frame.

DEVICE Header begin(const Job* job, const Header* stored) {
  Header header = job->header;
  if (job->stored_header) header = *stored;
  if (header.timed && job->first_block + BLOCK == 0 && THREAD == 0) job->scratch->began = timer();
  return header;
}

DEVICE u32 ticks_since_begin(const Job* job, Header header) {
  return header.timed ? timer() - atomic_take(&job->scratch->began) : 0;
}

DEVICE void raise_flag(const Job* job, Header header) {
  if (!job->polled) return;
  fence_system();
  *(volatile u32*)&job->result->done = header.frame + 1;
}

KERNEL void surface(const Job job) {
  Header header = begin(&job, job.stored_header);
  u32 digest = block_sum(fold(&job, slice_of(header, job.first_block + BLOCK, job.chunk), &job.scratch->outside));
  if (THREAD == 0) atomic_add(&job.scratch->digest, digest);
  if (!is_last_block(&job) || THREAD != 0) return;

  u32 sum = atomic_take(&job.scratch->digest), outside = atomic_take(&job.scratch->outside);
  job.result->digest = sum + mix(header.frame);
  job.result->outside = outside;
  job.scratch->header = header;
  job.result->surface_ticks = ticks_since_begin(&job, header);
  if (!job.with_flow) raise_flag(&job, header);
}

KERNEL void flow(const Job job) {
  Header header = begin(&job, &job.scratch->header);
  fit_share(&job, header);
  if (!is_last_block(&job)) return;

  u32 vectors = list_tiles(&job, job.polled).length;
  if (THREAD != 0) return;
  job.result->vectors = vectors;
  job.result->flow_ticks = ticks_since_begin(&job, header);
  raise_flag(&job, header);
}
