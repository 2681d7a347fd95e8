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
RUNNER(read_timer, u32*)

static const Function functions[] = {
    {"surface", sizeof(Job), run_surface},
    {"flow", sizeof(Job), run_flow},
    {"read_timer", sizeof(u32*), run_read_timer},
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
  timer_step = (u32)setting("timer_step", 32);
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

static void run_grid(Op* op) {
  const Function* function = op->from;
  for (block = 0, blocks = op->size; block < blocks; block++) function->run(op->data);
}

API cuLaunchKernel(const Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, Stream* stream, void** parameters, void** extra) {
  ENTER();
  if (!grid_x || !block_x || block_x > 1024 || grid_y * grid_z * block_y * block_z != 1 || shared || !parameters || extra)
    return INVALID_VALUE;
  return enqueue(stream, (Op){run_grid, NULL, function, grid_x}, parameters[0], function->parameter_size);
}
