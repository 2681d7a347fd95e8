// Modules and launches. The PTX is only checked; what runs is the source that it was made from.
#include "fake.h"

#define DEVICE_HEADER "fake_device.h"
#include "kernels.cu"

typedef struct {
  const char* name;
  size_t parameter_size;
  void (*run)(void* parameter);
} Function;

#define RUNNER(name, Parameter) \
  static void run_##name(void* parameter) { name(*(Parameter*)parameter); }
RUNNER(surface, Job)
RUNNER(flow, Job)
RUNNER(resident, Job)
RUNNER(read_timer, u32*)
RUNNER(idle, Idle)
RUNNER(scan, Scan)

static const Function functions[] = {
    {"surface", sizeof(Job), run_surface},
    {"flow", sizeof(Job), run_flow},
    {"resident", sizeof(Job), run_resident},
    {"read_timer", sizeof(u32*), run_read_timer},
    {"idle", sizeof(Idle), run_idle},
    {"scan", sizeof(Scan), run_scan},
};

static double directive(const char* ptx, const char* name) {
  const char* at = strstr(ptx, name);
  return at ? strtod(at + strlen(name), NULL) : 0;
}

API cuModuleLoadDataEx(char** module, const char* ptx, unsigned count, const int* options, void** values) {
  char* log = NULL;
  size_t log_size = 0;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == 5) log = values[i];
    if (options[i] == 6) log_size = (uintptr_t)values[i];
  }
  ENTER();
  if (directive(ptx, ".address_size ") != 8 * sizeof(void*)) {
    snprintf(log, log_size, "ptxas fatal : wrong or missing .address_size");
    return INVALID_PTX;
  }
  if (directive(ptx, ".version ") > setting("newest_ptx", 8.5)) return UNSUPPORTED_PTX_VERSION;
  timer_tick_ns = setting("timer_tick_ns", 1);
  clock_ghz = setting("clock_mhz", 1000) / 1000;
  timer_step = (u32)setting("timer_step", 32);
  reorder_stores = (int)setting("reorder_stores", 0);
  *module = strcpy(create(MODULE, strlen(ptx) + 1), ptx);
  return OK;
}

API cuModuleGetFunction(const Function** function, const char* module, const char* name) {
  ENTER();
  if (!holds(MODULE, module, 1)) return INVALID_HANDLE;
  char entry[128];
  snprintf(entry, sizeof entry, ".entry %s(", name);
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
    *function = &functions[i];
    if (!strcmp(functions[i].name, name) && strstr(module, entry)) return OK;
  }
  return NOT_FOUND;
}

typedef struct {
  Op* op;
  u32 index;
  pthread_t thread;
} Block;

static void* run_block(void* argument) {
  Block* b = argument;
  block = b->index;
  blocks = b->op->size;
  ((const Function*)b->op->from)->run(b->op->data);
  release_stores();
  return NULL;
}

static void run_in_turn(Op* op) {
  for (u32 i = 0; i < op->size; i++) run_block(&(Block){op, i});
}

// The resident kernel's blocks wait for each other, so those that the GPU has room for run at once.
static void run_together(Op* op) {
  Block all[MAX_RESIDENT_BLOCKS];
  u32 room = (u32)setting("resident_room", MAX_RESIDENT_BLOCKS);
  for (u32 first = 0; first < op->size; first += room) {
    u32 count = op->size - first < room ? op->size - first : room;
    for (u32 i = 0; i < count; i++) {
      all[i] = (Block){op, first + i};
      if (pthread_create(&all[i].thread, NULL, run_block, &all[i])) abort();
    }
    for (u32 i = 0; i < count; i++) pthread_join(all[i].thread, NULL);
  }
}

API cuLaunchKernel(const Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, Stream* stream, void** parameters,
                   void** extra) {
  ENTER();
  if (!grid_x || grid_y * grid_z * block_y * block_z != 1 || shared || !parameters || extra)
    return INVALID_VALUE;
  if (block_x != (function->run == run_read_timer || function->run == run_idle ? 1 : 256)) return INVALID_VALUE;
  inject(function->name);
  Op op = {function->run == run_resident ? run_together : run_in_turn, NULL, function, grid_x};
  return enqueue(stream, op, parameters[0], function->parameter_size);
}
