// With -DDRIVER, this is a driver whose functions do nothing. Otherwise it prints the microseconds that a million calls
// of each take: a launch, a wait, and the two of a free mutex.
#include <pthread.h>
#include <stdio.h>
#include <time.h>

int cuLaunchKernel(long, long, long, long, long, long, long, long, long, long, long);
int cuStreamSynchronize(long);

#ifdef DRIVER
int cuLaunchKernel(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k) { return 0; }
int cuStreamSynchronize(long stream) { return 0; }
#else
enum { CALLS = 1000000 };

static double microseconds(void) {
  struct timespec t;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

int main(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  cuStreamSynchronize(0);
  double began = microseconds();
  for (int i = 0; i < CALLS; i++) cuLaunchKernel(1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0);
  double launched = microseconds();
  for (int i = 0; i < CALLS; i++) cuStreamSynchronize(0);
  double waited = microseconds();
  for (int i = 0; i < CALLS; i++) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  }
  printf("[%f, %f, %f]\n", launched - began, waited - launched, microseconds() - waited);
}
#endif
