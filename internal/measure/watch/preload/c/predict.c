// Predicts which calls are the last on their stream before the thread waits. A stamp must follow such a call at
// once: by the time that the thread waits, the GPU may have finished, and CUDA may not be called from there.
#include "standin.h"

// A score holds the upper bits of a call's key, and two counts: how many more times it may prove not to be the last
// before a wait for the GPU, or before idling, until it is no longer taken to be.
enum { SCORE_SETS = 128, WAYS = 4, FULL_COUNT = 8, COUNT_MASK = 15, WAIT_SHIFT = 0, IDLE_SHIFT = 4, COUNTS = 255 };
// Threads may overwrite each other's changes, which costs no more than a stamp.
static uint32_t scores[SCORE_SETS][WAYS] __attribute__((aligned(16)));

enum {
  SETTLED,   // the stream's last call is known to have been the last of its frame
  OPEN,      // more may follow
  UNCOVERED  // the thread has waited since, but perhaps not for this
};

static uint32_t* set_of(uint32_t key) { return scores[key % SCORE_SETS]; }

static uint32_t* score_of(uint32_t key) {
  uint32_t* set = set_of(key);
  for (int i = 0; i < WAYS; i++)
    if (SELDOM((LOAD(set[i]) ^ key) <= COUNTS)) return &set[i];
  return NULL;
}

static RARE void lower_count(uint32_t key, int shift) {
  uint32_t* score = score_of(key);
  uint32_t value = score ? LOAD(*score) : 0;
  if (value >> shift & COUNT_MASK) STORE(*score, value - (1 << shift));
}

static void fill_count(uint32_t key, int shift) {
  uint32_t* score = score_of(key);
  uint32_t value = score ? LOAD(*score) : key & ~COUNTS;
  if (!score) {
    uint32_t* set = set_of(key);
    score = set;
    for (int i = 1; i < WAYS; i++)
      if ((LOAD(set[i]) & COUNTS) < (LOAD(*score) & COUNTS)) score = &set[i];
  }
  STORE(*score, (value & ~(COUNT_MASK << shift)) | FULL_COUNT << shift);
}

static RARE struct track* switch_track(struct thread* t, word stream) {
  int settled = -1;
  for (int i = 0; i < TRACKS; i++) {
    if (t->tracks[i].stream == stream) return &t->tracks[t->track = i];
    if (t->tracks[i].state == SETTLED && settled < 0) settled = i;
  }
  t->track = settled >= 0 ? settled : (t->track + 1) % TRACKS;
  t->tracks[t->track] = (struct track){.stream = stream};
  return &t->tracks[t->track];
}

// A network may repeat its last calls so often that their count runs out within each frame. So the places after which
// the thread idled last are known by their number too.
static uint32_t end_of(const struct track* k) { return k->key + k->place; }

static void remember_end(struct track* k) {
  if (k->ends[0] == end_of(k)) return;
  k->ends[1] = k->ends[0];
  k->ends[0] = end_of(k);
}

static void forget_end(struct track* k) {
  for (int i = 0; i < 2; i++)
    if (k->ends[i] == end_of(k)) k->ends[i] = 0;
}

// The key is made of the function and its kernel, the different ones before, and how often these have come in a row.
enum prediction predict(struct thread* t, const struct record* r) {
  struct track* k = &t->tracks[t->track];
  if (SELDOM(k->stream != r->stream)) k = switch_track(t, r->stream);
  if (SELDOM(k->state != OPEN)) {
    k->call = k->place = 0;
  } else if (SELDOM(k->predicted)) {
    lower_count(k->key, WAIT_SHIFT);
    lower_count(k->key, IDLE_SHIFT);
    forget_end(k);
  }
  uint32_t call = mix((r->kind <= GRAPH_LAUNCH ? r->object : 0) ^ (uint64_t)(r->api + 1) << 48);
  k->repeats = call == k->call ? k->repeats + 1 : 0;
  k->before = call == k->call ? k->before : k->call;
  k->call = call;
  k->key = mix((uint64_t)(k->before + k->repeats) << 32 | call);
  k->event = r->kind == RECORD_EVENT ? r->object : 0;
  k->follower = 0;
  k->state = OPEN;
  k->place++;
  const uint32_t* score = score_of(k->key);
  uint32_t counts = score ? LOAD(*score) & COUNTS : 0;
  if (SELDOM(k->ends[0] == end_of(k) || k->ends[1] == end_of(k))) counts = COUNTS;
  k->predicted = counts != 0;
  if (!counts) return NOT_LAST;
  return counts >> IDLE_SHIFT ? LAST_BEFORE_IDLING : LAST_BEFORE_WAIT;
}

static int covers(const struct record* wait, const struct track* k) {
  if (wait->flags & NOT_READY) return 0;
  if (wait->kind == SYNC_EVENT || wait->flags & OF_EVENT) return k->event && wait->object == k->event;
  return wait->kind == SYNC_DEVICE || wait->stream == k->stream || wait->stream == k->follower;
}

// A wait for a stream also covers the work whose event that stream waits for.
RARE void learn_from_joining(struct thread* t, word stream, word event) {
  for (struct track* k = t->tracks; k < t->tracks + TRACKS; k++)
    if (event && k->event == event) k->follower = stream;
}

RARE void learn_from_wait(struct thread* t, const struct record* wait) {
  for (struct track* k = t->tracks; k < t->tracks + TRACKS; k++) {
    if (k->state == SETTLED) continue;
    int covered = covers(wait, k);
    if (k->state == OPEN || covered) fill_count(k->key, WAIT_SHIFT);
    if (covered) lower_count(k->key, IDLE_SHIFT);
    if (covered) forget_end(k);
    k->state = covered ? SETTLED : UNCOVERED;
  }
}

void learn_from_idling(struct thread* t) {
  for (struct track* k = t->tracks; k < t->tracks + TRACKS; k++) {
    if (k->state == SETTLED) continue;
    fill_count(k->key, IDLE_SHIFT);
    remember_end(k);
    k->state = SETTLED;
  }
}

// A loop that is catching up finds its input there, and does not idle. What was learnt of it must hold all the same.
void expect_new_frame(struct thread* t) {
  for (struct track* k = t->tracks; k < t->tracks + TRACKS; k++)
    if (k->state == OPEN && k->predicted) k->state = UNCOVERED;
}
