// Keeps the nodes, publishers, subscriptions and timers that exist, and finds them by their addresses without a lock.
#include "ros.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ADDRESS_BUCKETS = 2048, BUCKET_SIZE = 16, ROS_TIME = 1 };

static struct tables {
  // A binding is one more than an entity's index times ROLES, plus a role.
  uint16_t bindings[ADDRESS_BUCKETS][BUCKET_SIZE];
  struct entity entities[MOST_ENTITIES];
} * tables;
static uint32_t last_entity_id, python_nodes, last_python_node;

int make_entity_tables(void) {
  tables = map_unlocked(-1, sizeof *tables);
  if (tables == MAP_FAILED) note_ros_trouble(ROS_TOO_MANY);
  return tables != MAP_FAILED;
}

static uint16_t* bucket_of(word address) { return tables->bindings[scatter(address) % ADDRESS_BUCKETS]; }
static uint16_t binding_of(const struct entity* e, int role) { return 1 + (e - tables->entities) * ROLES + role; }
static struct entity* entity_of(uint16_t binding) { return &tables->entities[(binding - 1) / ROLES]; }
static int role_of(uint16_t binding) { return (binding - 1) % ROLES; }

static uint16_t binding_at(word address) {
  const uint16_t* bucket = bucket_of(address);
  for (int i = 0; i < BUCKET_SIZE; i++) {
    uint16_t binding = LOAD(bucket[i]);
    if (binding && entity_of(binding)->addresses[role_of(binding)] == address) return binding;
  }
  return 0;
}

struct entity* entity_at(word address, int role) {
  uint16_t binding = binding_at(address);
  return binding && role_of(binding) == role ? entity_of(binding) : NULL;
}

struct entity* entity_with(uint32_t id) {
  struct entity* e = &tables->entities[id % MOST_ENTITIES];
  return id && LOAD(e->id) == id ? e : NULL;
}

static int replace_binding(word address, uint16_t old, uint16_t binding) {
  uint16_t* bucket = bucket_of(address);
  for (int i = 0; i < BUCKET_SIZE; i++)
    if (LOAD(bucket[i]) == old && SWAP_IF(bucket[i], old, binding)) return 1;
  return 0;
}

// An object may be freed before its entity ends, so whatever is made at an address takes it over. `e` may be NULL.
static void bind_address(word address, struct entity* e, int role) {
  uint16_t old = binding_at(address);
  if (old) replace_binding(address, old, 0);
  if (!e || e->addresses[role]) return;
  e->addresses[role] = address;
  if (!replace_binding(address, 0, binding_of(e, role))) note_ros_trouble(ROS_TOO_MANY);
}

static void remove_entity(word handle) {
  struct entity* e = entity_at(handle, BY_HANDLE);
  if (!e) return;
  for (int role = 0; role < ROLES; role++)
    if (e->addresses[role]) replace_binding(e->addresses[role], binding_of(e, role), 0);
  STORE(e->id, 0);
}

static struct entity* add_entity(word handle, int kind) {
  remove_entity(handle);
  for (int tries = 0; tries < MOST_ENTITIES; tries++) {
    uint32_t id = ADD(last_entity_id, 1);
    struct entity* e = &tables->entities[id % MOST_ENTITIES];
    if (!id || !SWAP_IF(e->id, 0, id)) continue;
    *e = (struct entity){.id = id, .kind = kind};
    bind_address(handle, e, BY_HANDLE);
    return e;
  }
  note_ros_trouble(ROS_TOO_MANY);
  return NULL;
}

ALWAYS_BEFORE(rcl_node_fini) { remove_entity(c->a[1]); }
ALWAYS_BEFORE(rcl_publisher_fini) { remove_entity(c->a[1]); }
ALWAYS_BEFORE(rcl_subscription_fini) { remove_entity(c->a[1]); }
ALWAYS_BEFORE(rcl_timer_fini) { remove_entity(c->a[1]); }

// A camera's serial number may look the same, but nothing is mapped there.
static int is_address(const char* text) {
  enum { FEWEST_DIGITS = 6 };
  size_t digits = strspn(text, "0123456789abcdef");
  if (text[digits] || digits < FEWEST_DIGITS || digits > 2 * sizeof(word)) return 0;
  word address = 0;
  for (; *text; text++) address = address << 4 | (*text <= '9' ? *text - '0' : *text - 'a' + 10);
  unsigned char resident;
  return !mincore((void*)(address - address % sysconf(_SC_PAGESIZE)), 1, &resident);
}

static void name_node(struct entity* node, const char* name, const char* space) {
  int saved_errno = errno;
  snprintf(node->node, sizeof node->node, "%s/%s", strcmp(space, "/") ? space : "", name);
  char* suffix = strrchr(node->node, '_');
  if (suffix && is_address(suffix + 1)) *suffix = 0;
  errno = saved_errno;
}

// A program that has rcl linked in passes only the tracepoint.
AROUND_IF(ros_trace_rcl_node_init, is_switched_on()) {
  identify_ros();
  struct entity* node = LOAD(ros_dialect) ? add_entity(c->a[1], NODE) : NULL;
  if (node) name_node(node, (const char*)c->a[3], (const char*)c->a[4]);
  return pass_on(c);
}

static int is_in_rclpy(const void* address) {
  Dl_info info;
  return dladdr(address, &info) && strstr(info.dli_fname, "/_rclpy");
}

AROUND_IF(rcl_node_init, is_switched_on()) {
  identify_ros();
  int result = pass_on(c);
  if (result || !LOAD(ros_dialect)) return result;
  struct entity* node = entity_at(c->a[1], BY_HANDLE);
  if (!node && !(LOAD(troubles.ros) & ROS_TOO_MANY)) note_ros_trouble(ROS_UNTRACED);
  if (node && is_in_rclpy(c->caller)) {
    node->in_python = 1;
    self.ros.python_node = node->id;
    STORE(last_python_node, node->id);
    ADD(python_nodes, 1);
  }
  return result;
}

// rclpy gives each node a clock as soon as it has made it.
ALWAYS_BEFORE(rcl_clock_init) {
  int is_nodes = (int)c->a[1] == ROS_TIME;
  bind_address(c->a[2], is_nodes ? entity_with(self.ros.python_node) : NULL, BY_CLOCK);
  if (is_nodes) self.ros.python_node = 0;
}

static void join_node(struct entity* e, const struct entity* node) {
  if (!e || !node) return;
  e->in_python = node->in_python;
  memcpy(e->node, node->node, sizeof e->node);
}

// Nothing tells a timer's node in rclpy, but a timer runs on its node's clock unless it is given another.
void find_python_timers_node(struct entity* timer) {
  word clock = 0;
  if (!get_timers_clock || get_timers_clock(timer->addresses[BY_HANDLE], &clock)) return;
  const struct entity* node = entity_at(clock, BY_CLOCK);
  if (!node && LOAD(python_nodes) == 1) node = entity_with(LOAD(last_python_node));
  join_node(timer, node);
}

// The arguments of both tracepoints are the handle, the node, the middleware's handle, the topic and the depth.
static struct entity* add_to_topic(const struct ros_call* c, int kind) {
  const char* topic = (const char*)c->a[4];
  const struct entity* node = entity_at(c->a[2], BY_HANDLE);
  self.ros.subscription = 0;
  self.ros.guard = 0;
  remove_entity(c->a[1]);
  if (!node || !strcmp(topic, "/rosout") || !strcmp(topic, "/parameter_events")) return NULL;
  struct entity* e = add_entity(c->a[1], kind);
  if (!e) return NULL;
  join_node(e, node);
  snprintf(e->topic, sizeof e->topic, "%s", topic);
  e->topic_key = key_of_text(topic);
  return e;
}

ALWAYS_BEFORE(ros_trace_rcl_publisher_init) { add_to_topic(c, PUBLISHER); }

// The thread goes on to make the subscription's queue and its callbacks.
ALWAYS_BEFORE(ros_trace_rcl_subscription_init) {
  struct entity* e = add_to_topic(c, SUBSCRIPTION);
  if (!e) return;
  e->depth = c->a[5] < INT32_MAX ? c->a[5] : 0;
  self.ros.subscription = e->id;
}

ALWAYS_BEFORE(rcl_guard_condition_init) {
  bind_address(c->a[1], NULL, BY_QUEUE);
  self.ros.guard = c->a[1];
}

ALWAYS_BEFORE(ros_trace_rclcpp_buffer_to_ipb) { bind_address(c->a[1], entity_with(self.ros.subscription), BY_QUEUE); }

// The object that receives messages from within the process has a guard condition, which lies before its callback.
ALWAYS_BEFORE(ros_trace_rclcpp_subscription_callback_added) {
  word object = c->a[1], callback = c->a[2], guard = self.ros.guard;
  int is_intra = object < guard && guard < callback;
  struct entity* e = entity_with(self.ros.subscription);
  bind_address(callback, e, is_intra ? BY_INTRA_CALLBACK : BY_CALLBACK);
  if (is_intra && ros_dialect == HUMBLE) bind_address(guard, e, BY_QUEUE);
  if (e) e->traced = 1;
}

ALWAYS_BEFORE(ros_trace_rclcpp_service_callback_added) { bind_address(c->a[2], NULL, BY_CALLBACK); }

ALWAYS_BEFORE(ros_trace_rcl_timer_init) {
  struct entity* e = add_entity(c->a[1], TIMER);
  if (e) e->period = wide_argument(c, 2);
}

ALWAYS_BEFORE(ros_trace_rclcpp_timer_callback_added) {
  struct entity* e = entity_at(c->a[1], BY_HANDLE);
  bind_address(c->a[2], e, BY_CALLBACK);
  if (e) e->traced = 1;
}

ALWAYS_BEFORE(ros_trace_rclcpp_timer_link_node) {
  join_node(entity_at(c->a[1], BY_HANDLE), entity_at(c->a[2], BY_HANDLE));
}
