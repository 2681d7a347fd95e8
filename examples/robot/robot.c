// A small robot for the tutorial in docs/tutorial.md. It needs no GPU.
//
// Its camera loop turns an image into a steering command 20 times a second, for ten seconds. A second thread saves
// the commands to a slow memory card. The two share a lock, and the logger holds it for too long, unless the robot is
// started with --unlock-first.
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "nvtx.h"

enum { FRAMES = 200, PERIOD_MS = 50, WIDTH = 1280, HEIGHT = 720 };
enum { LOG_PAUSE_MS = 370, CARD_WRITE_MS = 150 };

struct log {
  int count;
  int commands[FRAMES];
};

static struct log unsaved;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static bool unlock_first;

static struct timespec now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time;
}

static struct timespec later(struct timespec time, long milliseconds) {
  long nanoseconds = time.tv_nsec + milliseconds * 1000000;
  time.tv_sec += nanoseconds / 1000000000;
  time.tv_nsec = nanoseconds % 1000000000;
  return time;
}

static void sleep_until(struct timespec time) {
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR) continue;
}

// There is no camera, so this draws what one would see: a bright line on the floor, which drifts to the right.
static void capture(unsigned char image[HEIGHT][WIDTH], int frame) {
  memset(image, 0, HEIGHT * WIDTH);
  for (int y = 0; y < HEIGHT; y++) image[y][WIDTH / 4 + frame] = 255;
}

// Returns how many pixels to the right of the image's middle the line lies.
static int steer(unsigned char image[HEIGHT][WIDTH]) {
  long long brightness = 0;
  long long moment = 0;
  for (int y = 0; y < HEIGHT; y++) {
    for (int x = 0; x < WIDTH; x++) {
      brightness += image[y][x];
      moment += image[y][x] * x;
    }
  }
  return moment / brightness - WIDTH / 2;
}

static void log_command(int command) {
  pthread_mutex_lock(&log_lock);
  unsaved.commands[unsaved.count++] = command;
  pthread_mutex_unlock(&log_lock);
}

// There is no card either. A sleep stands in for the write, so that it is equally slow on every machine.
static void write_to_card(const struct log* log) {
  if (log->count > 0) sleep_until(later(now(), CARD_WRITE_MS));
}

static void* logger(void* unused) {
  for (;;) {
    sleep_until(later(now(), LOG_PAUSE_MS));
    pthread_mutex_lock(&log_lock);
    struct log batch = unsaved;
    unsaved.count = 0;
    if (unlock_first) {
      pthread_mutex_unlock(&log_lock);
      write_to_card(&batch);
    } else {
      write_to_card(&batch);
      pthread_mutex_unlock(&log_lock);
    }
  }
  return unused;
}

static void camera_loop(void) {
  static unsigned char image[HEIGHT][WIDTH];
  struct timespec due = now();
  for (int frame = 0; frame < FRAMES; frame++) {
    due = later(due, PERIOD_MS);
    sleep_until(due);
    nvtxRangePushA("frame");
    capture(image, frame);
    log_command(steer(image));
    nvtxRangePop();
  }
}

int main(int argc, char** argv) {
  unlock_first = argc == 2 && strcmp(argv[1], "--unlock-first") == 0;
  if (argc > 1 && !unlock_first) {
    fprintf(stderr, "usage: %s [--unlock-first]\n", argv[0]);
    return 2;
  }
  pthread_t thread;
  int error = pthread_create(&thread, NULL, logger, NULL);
  if (error) {
    fprintf(stderr, "cannot start the logger: %s\n", strerror(error));
    return 1;
  }
  camera_loop();
  return 0;
}
