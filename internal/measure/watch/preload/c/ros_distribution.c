// Finds the program's ROS 2, and tells from its symbols which distribution that is.
#include "ros.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

NEAR int ros_dialect;
int (*get_timers_clock)(word timer, word* clock);

struct search {
  const char* name;
  void* address;
};

static int search_all(struct dl_phdr_info* first, size_t size, void* search) {
  struct search* s = search;
  s->address = find_next(s->name);
  return 1;
}

// RTLD_NEXT would miss the libraries that Python has loaded. While dl_iterate_phdr runs, none comes or goes.
static void* find_loaded(const char* name) {
  struct search s = {name};
  dl_iterate_phdr(search_all, &s);
  return s.address;
}

// The handle is never closed, which keeps the address good.
static void* open_library_at(const void* address) {
  Dl_info info;
  return address && dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static int fail(ROS_WORDS(word)) { return 1; }

RARE ros_function find_in_ros(const char* name) {
  struct shelter shelter = take_shelter();
  void* address = find_loaded(name);
  open_library_at(address);
  leave_shelter(shelter);
  return address ? (ros_function)address : fail;
}

RARE void note_ros_trouble(uint32_t trouble) {
  if (!(__sync_fetch_and_or(&troubles.ros, trouble) & trouble)) tell_troubles();
}

static int refuse(uint32_t trouble, const char* distribution) {
  strncpy(troubles.ros_distribution, distribution, sizeof troubles.ros_distribution - 1);
  note_ros_trouble(trouble);
  return 0;
}

// Only rcl and what it depends on are asked, since another tool may export the tracepoints of several distributions.
static int dialect_of(void* rcl) {
  dlsym_function find = libc_dlsym();
  const char* variable = getenv("ROS_DISTRO");
  const char* named = variable ? variable : "";
  int is_named_as_known = !strcmp(named, "humble") || !strcmp(named, "jazzy");
  // Rolling looks like each release for some months, so a name that is not known outweighs the symbols.
  if (!rcl || (*named && !is_named_as_known)) return refuse(ROS_UNKNOWN, named);
  if (!find(rcl, "ros_trace_rcl_node_init")) return refuse(ROS_UNTRACED, named);
  if (!find(rcl, "ros_trace_rmw_take")) return refuse(ROS_UNKNOWN, "galactic or older");
  if (find(rcl, "ros_trace_rmw_take_request")) return refuse(ROS_UNKNOWN, "kilted or newer");
  if (!find(rcl, "ros_trace_rclcpp_intra_publish")) return HUMBLE;
  return find(rcl, "rcl_timer_call_with_info") ? JAZZY : refuse(ROS_UNKNOWN, "iron");
}

static void identify(void) {
  void* rcl = open_library_at(find_loaded("rcl_get_zero_initialized_node"));
  int dialect = dialect_of(rcl);
  if (dialect) get_timers_clock = libc_dlsym()(rcl, "rcl_timer_clock");
  dlerror();
  if (dialect && make_entity_tables()) STORE(ros_dialect, dialect);
}

void identify_ros(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  struct shelter shelter = take_shelter();
  pthread_once(&once, identify);
  leave_shelter(shelter);
}
