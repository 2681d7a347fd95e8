// Streams and events. Each stream has a thread that plays the GPU.
#include "fake.h"

#include <time.h>

struct Stream {
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  Op *first, *last;
  long enqueued, done, wanted;
  int ended;
  int64_t hold_ns;
  Graph* graph;
};

typedef struct {
  unsigned flags;
  Stream* stream;
  long position;
  int64_t time;
  Graph* graph;  // set if it was last recorded during a capture
} Event;

// Work that nobody waits for is held back, so that code which forgets to wait reads stale data.
static void* serve(void* argument) {
  Stream* s = argument;
  pthread_mutex_lock(&s->lock);
  while (s->first || !s->ended) {
    Op* op = s->first;
    if (!op) {
      pthread_cond_wait(&s->changed, &s->lock);
    } else if (s->wanted <= s->done && now_ns() < op->enqueued + s->hold_ns) {
      int64_t until = op->enqueued + s->hold_ns;
      pthread_cond_timedwait(&s->changed, &s->lock, &(struct timespec){until / 1000000000, until % 1000000000});
    } else {
      pthread_mutex_unlock(&s->lock);
      op->run(op);
      pthread_mutex_lock(&s->lock);
      s->first = op->next;
      free(op);
      s->done++;
      pthread_cond_broadcast(&s->changed);
    }
  }
  pthread_mutex_unlock(&s->lock);
  return NULL;
}

int enqueue(Stream* s, Op op, const void* data, size_t data_size) {
  if (!holds(STREAM, s, 1)) return INVALID_HANDLE;
  Op* copy = malloc(sizeof op + data_size);
  *copy = op;
  copy->enqueued = now_ns();
  copy->data_size = data_size;
  copy->next = NULL;
  if (data_size) memcpy(copy->data, data, data_size);
  if (s->graph) {
    capture(s->graph, copy);
    return OK;
  }
  if (s->hold_ns < 0) {
    copy->run(copy);
    free(copy);
    return OK;
  }
  pthread_mutex_lock(&s->lock);
  if (!s->first) pthread_cond_broadcast(&s->changed);
  *(s->first ? &s->last->next : &s->first) = copy;
  s->last = copy;
  s->enqueued++;
  pthread_mutex_unlock(&s->lock);
  return OK;
}

static void wait_for(Stream* s, long position) {
  pthread_mutex_lock(&s->lock);
  if (position > s->wanted) s->wanted = position;
  if (s->done < position || s->ended) pthread_cond_broadcast(&s->changed);
  while (s->done < position) pthread_cond_wait(&s->changed, &s->lock);
  pthread_mutex_unlock(&s->lock);
}

Graph** capturing(Stream* s) { return &s->graph; }

void drain(Stream* s) { wait_for(s, s->enqueued); }

void end_stream(Stream* s) {
  pthread_mutex_lock(&s->lock);
  s->ended = 1;
  pthread_mutex_unlock(&s->lock);
  drain(s);
  pthread_join(s->thread, NULL);
}

API cuStreamCreate(Stream** stream, unsigned flags) {
  ENTER();
  if (flags > 1) return INVALID_VALUE;
  Stream* s = *stream = create(STREAM, sizeof *s);
  s->hold_ns = (int64_t)(1000 * setting("hold_us", 300));
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&s->changed, &monotonic);
  pthread_mutex_init(&s->lock, NULL);
  return pthread_create(&s->thread, NULL, serve, s) ? INVALID_VALUE : OK;
}

API cuStreamDestroy_v2(Stream* stream) {
  ENTER();
  if (!holds(STREAM, stream, 1)) return INVALID_HANDLE;
  end_stream(stream);
  return destroy(STREAM, stream);
}

API cuStreamSynchronize(Stream* stream) {
  ENTER();
  if (!holds(STREAM, stream, 1)) return INVALID_HANDLE;
  if (stream->graph) return CAPTURE_UNSUPPORTED;
  int64_t until = now_ns();
  until += sync_delay_ns();
  drain(stream);
  while (now_ns() < until) continue;
  return OK;
}

API cuEventCreate(Event** event, unsigned flags) {
  ENTER();
  if (flags & 1) inject("blocking_events");
  *event = create(EVENT, sizeof **event);
  (*event)->flags = flags;
  return OK;
}

static void stamp(Op* op) { ((Event*)op->to)->time = now_ns(); }

API cuEventRecord(Event* event, Stream* stream) {
  ENTER();
  if (!holds(EVENT, event, 1) || !holds(STREAM, stream, 1)) return INVALID_HANDLE;
  if (!stream->graph) enqueue(stream, (Op){stamp, event}, NULL, 0);
  event->stream = stream;
  event->position = stream->enqueued;
  event->graph = stream->graph;
  return OK;
}

static void await_stream(Op* op) { wait_for(op->to, (long)op->size); }

// During a capture, waiting for an event forks a stream into the graph, or joins it again.
API cuStreamWaitEvent(Stream* stream, Event* event, unsigned flags) {
  ENTER();
  if (flags || !holds(EVENT, event, 1) || !holds(STREAM, stream, 1) || !event->stream) return INVALID_HANDLE;
  if (!event->graph) {
    if (stream->graph) return CAPTURE_UNSUPPORTED;
    return enqueue(stream, (Op){await_stream, event->stream, NULL, event->position}, NULL, 0);
  }
  if (stream->graph) {
    event->stream->graph = NULL;
    event->graph->unjoined--;
  } else {
    stream->graph = event->graph;
    event->graph->unjoined++;
  }
  return OK;
}

API cuEventDestroy_v2(Event* event) {
  ENTER();
  if (!holds(EVENT, event, 1)) return INVALID_HANDLE;
  if (event->stream && holds(STREAM, event->stream, 1)) wait_for(event->stream, event->position);
  return destroy(EVENT, event);
}

API cuEventSynchronize(Event* event) {
  ENTER();
  if (!holds(EVENT, event, 1)) return INVALID_HANDLE;
  if (event->graph) return CAPTURE_UNSUPPORTED;
  if (event->stream) wait_for(event->stream, event->position);
  return OK;
}

static int check_stamp(Event* event) {
  if (!holds(EVENT, event, 1) || !event->stream || event->graph || event->flags & 2) return INVALID_HANDLE;
  pthread_mutex_lock(&event->stream->lock);
  int complete = event->stream->done >= event->position;
  pthread_mutex_unlock(&event->stream->lock);
  return complete ? OK : NOT_READY;
}

API cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  ENTER();
  int status = check_stamp(start);
  if (status == OK) status = check_stamp(end);
  if (status == OK) *milliseconds = (float)((end->time - start->time) / 1e6);
  return status;
}
