// Records when callbacks begin and end, and with which message. rclcpp has tracepoints for that. Elsewhere it is
// inferred: an executor triggers its own guard condition after each callback, and rclpy's also just before.
#include "ros.h"

// The styles of a running callback.
enum { NO_CALLBACK, TRACED, UNTRACED, IN_PYTHON };

static void tell_return(void) {
  struct running* running = &self.ros.running;
  uint32_t told = running->told;
  struct thread* t = told ? enter() : NULL;
  *running = (struct running){NO_CALLBACK};
  end_sending();
  if (!t) return;
  if (t->generation != told) {
    leave();
    return;
  }
  struct record r;
  begin_ros_record(t, &r, RETURN, NULL);
  end_ros_record(t, &r, NULL);
}

static void tell_invoke(const struct entity* e, int style, const struct ros_call* c, struct input input) {
  self.ros.running = (struct running){.style = style, .object = c->a[1], .stack = c->stack};
  self.ros.input.entity = 0;
  struct thread* t = enter();
  if (!t) return;
  leave_spell_to_frames();
  struct record r;
  begin_ros_record(t, &r, INVOKE, e);
  r.object = input.key;
  r.amount = input.at ? input.at : r.start;
  r.api = input.in_process;
  if (end_ros_record(t, &r, e)) self.ros.running.told = t->generation;
}

// The thread is in an executor's own code. A traced callback that is no deeper in the stack was left by an exception.
static void leave_callback(const struct ros_call* c) {
  const struct running* running = &self.ros.running;
  if (running->style != NO_CALLBACK && (running->style != TRACED || c->stack >= running->stack)) tell_return();
}

// A coroutine that awaits something leaves its thread without a sign. A thread that waits shows that soon enough.
// One of a pool goes on to other work, whose messages would be taken for the coroutine's.
static void expect_callback(const struct entity* e, const struct ros_call* c, struct input input) {
  if (self.ros.running.style == IN_PYTHON && !self.ros.has_waited) note_ros_trouble(ROS_SUSPENDED);
  if (self.ros.running.style != TRACED) leave_callback(c);
  self.ros.input = input;
  if (!e->traced && !e->in_python && self.ros.running.style == NO_CALLBACK) tell_invoke(e, UNTRACED, c, input);
}

// The third argument is an rmw_message_info_t, which begins with the source time.
static int follow_take(const struct ros_call* c) {
  const struct entity* e = entity_at(c->a[1], BY_HANDLE);
  int64_t at = now();
  int result = pass_on(c);
  const int64_t* source_time = (const int64_t*)c->a[3];
  if (e && !result) expect_callback(e, c, (struct input){e->id, .key = source_time ? *source_time : 0, .at = at});
  return result;
}

AROUND(rcl_take) { return follow_take(c); }
AROUND(rcl_take_loaned_message) { return follow_take(c); }
AROUND(rcl_take_serialized_message) { return follow_take(c); }

static int follow_timer(const struct ros_call* c) {
  int result = pass_on(c);
  struct entity* e = entity_at(c->a[1], BY_HANDLE);
  if (result || !e || e->traced) return result;
  if (!e->node[0]) find_python_timers_node(e);
  if (e->node[0]) expect_callback(e, c, (struct input){e->id, .at = now()});
  return result;
}

AROUND(rcl_timer_call) { return follow_timer(c); }
AROUND(rcl_timer_call_with_info) { return follow_timer(c); }

BEFORE(ros_trace_rclcpp_ring_buffer_dequeue) {
  const struct entity* e = entity_at(c->a[1], BY_QUEUE);
  if (e) self.ros.input = (struct input){e->id, .in_process = 1, .key = wide_argument(c, 2) + 1, .at = now()};
}

// On Humble, this is the last sign before a message leaves a queue within the process.
BEFORE(ros_trace_rclcpp_executor_get_next_ready) {
  leave_callback(c);
  end_sending();
  if (ros_dialect == HUMBLE) self.ros.input = (struct input){.at = now()};
}

BEFORE(ros_trace_rclcpp_executor_wait_for_work) { end_sending(); }

BEFORE(rcl_wait) {
  leave_callback(c);
  end_sending();
  self.ros.input = (struct input){0};
  self.ros.has_waited = 1;
}

static struct input input_of(const struct entity* e, int in_process) {
  struct input input = self.ros.input;
  if (input.entity == e->id && input.in_process == in_process) return input;
  return (struct input){.in_process = in_process, .at = in_process && !input.entity ? input.at : 0};
}

BEFORE(ros_trace_callback_start) {
  int in_process = (uint8_t)c->a[2] != 0;
  const struct entity* e = entity_at(c->a[1], in_process ? BY_INTRA_CALLBACK : BY_CALLBACK);
  leave_callback(c);
  if (!e || !e->node[0]) return;
  if (self.ros.running.style == NO_CALLBACK) tell_invoke(e, TRACED, c, input_of(e, in_process));
  else note_ros_trouble(ROS_NESTED);
  self.ros.input = (struct input){0};
}

BEFORE(ros_trace_callback_end) {
  if (self.ros.running.style == TRACED && self.ros.running.object == c->a[1]) tell_return();
  end_sending();
}

// A callback in Python may wake its executor too, but does so from deeper in the stack.
static int ends_callback(const struct ros_call* trigger) {
  const struct running* running = &self.ros.running;
  if (running->style == IN_PYTHON) return running->object == trigger->a[1] && running->stack == trigger->stack;
  return running->style == UNTRACED;
}

BEFORE(rcl_trigger_guard_condition) {
  if (self.inside || deliver_by_guard(c->a[1])) return;
  if (ends_callback(c)) tell_return();
  const struct entity* e = entity_with(self.ros.input.entity);
  if (e && e->in_python && self.ros.running.style == NO_CALLBACK) tell_invoke(e, IN_PYTHON, c, self.ros.input);
}
