// Names of kernels, ranges and threads. A ring gets each once, and then only its slot's number.
#include "standin.h"

// An old runtime looks up every kernel of every library at its start: tens of thousands.
enum { BUCKETS = 4096, MOST_NAMES = 1 << 16, PROBES = 8 };

static struct name* buckets[BUCKETS];
static int name_count;
static NEAR uint32_t kernel_generation;  // goes up whenever a handle may have come to mean another kernel

// The top bit keeps it apart from any kernel's handle.
uint64_t key_of_text(const char* text) {
  uint64_t hash = 0xcbf29ce484222325u;
  for (int i = 0; i < LONGEST_NAME && text[i]; i++) hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3u;
  return hash | 1ull << 63;
}

static struct name* find(uint64_t key) {
  struct name* name = LOAD(buckets[scatter(key) % BUCKETS]);
  while (name && name->key != key) name = name->next;
  return name;
}

const char* known_name(uint64_t key) {
  const struct name* name = find(key);
  return name && name->text[0] ? name->text : NULL;
}

void forget_sent_kernels(void) { ADD(kernel_generation, 1); }

// Names are never freed, so that readers need no lock. It returns NULL once there are too many.
const struct name* remember(uint64_t key, const char* text) {
  struct name* name = find(key);
  if (name) return name;
  if (LOAD(name_count) >= MOST_NAMES) return NULL;
  name = calloc(1, sizeof *name);
  if (!name) return NULL;
  ADD(name_count, 1);
  name->key = key;
  memcpy(name->text, text, strnlen(text, LONGEST_NAME));
  struct name** bucket = &buckets[scatter(key) % BUCKETS];
  do name->next = LOAD(*bucket);
  while (!SWAP_IF(*bucket, name->next, name));
  return name;
}

void name_kernel(word kernel, const char* text) {
  if (!text) text = "";
  struct name* name = (struct name*)remember(kernel, text);
  if (!name || !strncmp(name->text, text, LONGEST_NAME)) return;
  strncpy(name->text, text, LONGEST_NAME);
  forget_sent_kernels();
}

RARE void send_text(struct thread* t, int slot, uint64_t key, const char* text) {
  t->keys[slot] = key;
  size_t length = strnlen(text, LONGEST_NAME);
  for (size_t at = 0; at <= length; at += TEXT_PART) {
    struct record r = {.kind = TEXT, .name = slot, .flags = at / TEXT_PART};
    memcpy(r.text, text + at, length - at < TEXT_PART ? length - at : TEXT_PART);
    *record_at(t, t->written++) = r;
  }
}

static RARE int probe(const struct thread* t, int first, uint64_t key) {
  for (int slot = first; slot < first + PROBES; slot++)
    if (t->keys[slot] == key || !t->keys[slot]) return slot;
  return first + scatter(t->written) % PROBES;
}

// Returns the slot that holds the key, or else the one to put it in.
static int slot_for(const struct thread* t, uint64_t key) {
  int first = 1 + scatter(key) % (NAME_SLOTS - PROBES);
  return SELDOM(t->keys[first] != key) ? probe(t, first, key) : first;
}

int text_slot(struct thread* t, uint64_t key, const char* text) {
  int slot = slot_for(t, key);
  if (t->keys[slot] != key) send_text(t, slot, key, text);
  return slot;
}

// A launch takes either a CUfunction or a CUkernel.
static RARE const char* kernels_name(word kernel) {
  const char* text = known_name(kernel);
  if (text) return text;
  if (driver.cuFuncGetName && !driver.cuFuncGetName(&text, kernel) && text) return text;
  if (driver.cuKernelGetName && !driver.cuKernelGetName(&text, kernel) && text) return text;
  return "";
}

int kernel_slot(struct thread* t, word kernel) {
  uint64_t key = kernel ^ (uint64_t)(LOAD(kernel_generation) & 0x7fff) << 48;
  int slot = slot_for(t, key);
  if (SELDOM(t->keys[slot] != key)) send_text(t, slot, key, kernels_name(kernel));
  return slot;
}
