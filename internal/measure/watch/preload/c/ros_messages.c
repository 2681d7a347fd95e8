// Records the messages that a program publishes, through the middleware or within the process.
#include "ros.h"

enum { NODE_SLOT = 1, TOPIC_SLOT };

static RARE void tell_endpoint(struct thread* t, const struct entity* e) {
  send_text(t, NODE_SLOT, key_of_text(e->node), e->node);
  send_text(t, TOPIC_SLOT, key_of_text(e->topic), e->topic);
  struct record r;
  start_record(&r, 0, ENDPOINT, 0);
  r.end = 0;
  r.object = e->id;
  r.amount = e->period;
  r.stream = e->depth;
  r.api = NODE_SLOT;
  r.name = TOPIC_SLOT;
  append(t, &r);
  t->endpoints[e->id % MOST_ENTITIES] = e->id;
}

// Only a return has no entity.
void begin_ros_record(struct thread* t, struct record* r, int kind, const struct entity* e) {
  begin_instant(t, r, kind);
  if (e) r->on = e->id % MOST_ENTITIES;
}

// It returns whether there was room.
int end_ros_record(struct thread* t, const struct record* r, const struct entity* e) {
  int kept = room_or_drop(t);
  if (kept && e && SELDOM(t->endpoints[r->on] != e->id)) tell_endpoint(t, e);
  if (kept) append(t, r);
  publish(t);
  leave();
  return kept;
}

// Many messages begin with a header, and so with its seconds and nanoseconds. In others, these bytes are hardly ever
// the present time. It returns the stamp on the monotonic clock, or zero.
static int64_t plausible_stamp(const void* bytes, int64_t wall_time) {
  const int64_t oldest = 10ll * SECOND, furthest_ahead = 10 * MILLISECOND;
  uint32_t stamp[2];
  memcpy(stamp, bytes, sizeof stamp);
  int64_t age = wall_time - ((int64_t)stamp[0] * SECOND + stamp[1]);
  // A board whose clock has not been set would take any small number for a stamp.
  const uint32_t year_2000 = 946684800;
  if (stamp[0] < year_2000 || stamp[1] >= SECOND || age > oldest || age < -furthest_ahead) return 0;
  int64_t at = now() - age;
  return at > 0 ? at : 0;
}

// A message may be shorter than a stamp, but one that is aligned as a header is ends on no other page than it.
static int64_t stamp_of(word message, int64_t wall_time) {
  enum { SMALLEST_PAGE = 4096, STAMP_SIZE = 8 };
  if (!message || message % sizeof(word) || message % SMALLEST_PAGE > SMALLEST_PAGE - STAMP_SIZE) return 0;
  return plausible_stamp((const void*)message, wall_time);
}

static int64_t stamp_of_serialized(word message, int64_t wall_time) {
  enum { CDR_PREFIX = 4, STAMP_SIZE = 8 };
  const struct { const char* bytes; size_t length; }* array = (const void*)message;
  if (!array || !array->bytes || array->length < CDR_PREFIX + STAMP_SIZE) return 0;
  return plausible_stamp(array->bytes + CDR_PREFIX, wall_time);
}

// rclcpp counts a publisher's subscriptions before each message that may stay within the process.
BEFORE(rcl_publisher_get_subscription_count) {
  const struct entity* e = entity_at(c->a[1], BY_HANDLE);
  self.ros.sending = (struct sending){.publisher = e ? e->id : 0, .since = now()};
}

BEFORE(ros_trace_rclcpp_intra_publish) { self.ros.sending.stamp = stamp_of(c->a[2], read_clock(CLOCK_REALTIME)); }

static int is_sending_to(const struct entity* subscription) {
  const struct entity* publisher = entity_with(self.ros.sending.publisher);
  return publisher && publisher->topic_key == subscription->topic_key;
}

static void deliver(const struct entity* subscription, int64_t key) {
  struct thread* t = enter();
  if (!t) return;
  struct record r;
  begin_ros_record(t, &r, DELIVER, subscription);
  r.object = key;
  r.stream = r.start;
  if (is_sending_to(subscription)) {
    r.stream = self.ros.sending.since;
    r.amount = self.ros.sending.stamp;
    self.ros.sending.delivered = 1;
  }
  end_ros_record(t, &r, subscription);
}

BEFORE(ros_trace_rclcpp_ring_buffer_enqueue) {
  const struct entity* subscription = entity_at(c->a[1], BY_QUEUE);
  if (subscription) deliver(subscription, wide_argument(c, 2) + 1);
}

// On Humble, only the trigger of a subscription's guard condition shows a new message in its queue. An executor that
// leaves some there triggers it too, but is not sending then. It returns whether the guard is a queue's.
int deliver_by_guard(word guard) {
  const struct entity* subscription = ros_dialect == HUMBLE ? entity_at(guard, BY_QUEUE) : NULL;
  if (subscription && is_sending_to(subscription)) deliver(subscription, 0);
  return subscription != NULL;
}

// Some middlewares on Jazzy tell the source time. Humble's tracepoint has the same name, and other arguments.
BEFORE(ros_trace_rmw_publish) {
  if (ros_dialect == JAZZY) self.ros.source_time = wide_argument(c, 3);
}

// The middleware reads the source time within the call. If it has told that, it may still round it on the way.
static void set_source_times(struct record* r, int64_t first, int64_t last) {
  int64_t told = self.ros.source_time;
  if (first <= told && told <= last) {
    if (first < told - MICROSECOND) first = told - MICROSECOND;
    if (last > told + MICROSECOND) last = told + MICROSECOND;
  }
  r->object = first;
  r->key_span = last - first;
}

static int follow_publish(const struct ros_call* c, int64_t (*read_stamp)(word, int64_t)) {
  const struct entity* publisher = entity_at(c->a[1], BY_HANDLE);
  if (!publisher) return pass_on(c);
  const struct sending* sending = &self.ros.sending;
  int64_t since = sending->publisher == publisher->id && sending->delivered ? sending->since : now();
  end_sending();
  int64_t first = read_clock(CLOCK_REALTIME);
  int64_t stamp = read_stamp(c->a[2], first);
  int result = pass_on(c);
  int64_t last = read_clock(CLOCK_REALTIME);
  struct thread* t = result ? NULL : enter();
  if (!t) return result;
  struct record r;
  begin_ros_record(t, &r, PUBLISH, publisher);
  r.stream = since;
  r.amount = stamp;
  set_source_times(&r, first, last);
  end_ros_record(t, &r, publisher);
  return result;
}

AROUND(rcl_publish) { return follow_publish(c, stamp_of); }
AROUND(rcl_publish_loaned_message) { return follow_publish(c, stamp_of); }
AROUND(rcl_publish_serialized_message) { return follow_publish(c, stamp_of_serialized); }
