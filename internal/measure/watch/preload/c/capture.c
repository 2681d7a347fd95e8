// Tells which calls go into a graph instead of running. Streams join a capture through events, so
// the driver is asked, but only while some capture is under way.
#include "standin.h"

static NEAR int captures;

int any_capture(void) { return LOAD(captures) > 0; }

static RARE int ask_if_captured(word stream) {
  int status = 0;
  return stream > STREAM_LEGACY && driver.cuStreamIsCapturing && !driver.cuStreamIsCapturing(stream, &status) && status;
}

int is_captured(word stream) { return SELDOM(any_capture()) && ask_if_captured(stream); }

static void capture_ended(void) {
  ADD(captures, -1);
  resume_events();
}

RARE int begin_capture(function f, const word* a) {
  int saved_errno = errno;
  pause_events();
  ADD(captures, 1);
  errno = saved_errno;
  int result = forward(f, a);
  if (result) capture_ended();
  return result;
}

// Some failures end the capture and some do not, so the result does not tell.
RARE int end_capture(function f, const word* a, word stream) {
  int saved_errno = errno;
  int was_captured = is_captured(stream);
  errno = saved_errno;
  int result = forward(f, a);
  saved_errno = errno;
  if (was_captured && !is_captured(stream)) capture_ended();
  errno = saved_errno;
  return result;
}
