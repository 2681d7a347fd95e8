// Wraps the functions of the C library that wait, that wake or start a thread, and that end the process. Most may be
// called before any constructor, from within malloc and from signal handlers, so they allocate and lock nothing.
#include "standin.h"

#include <gnu/libc-version.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

// x86-64 has an older version too, with another structure. Those who ask for that go past the wrappers.
#ifdef __x86_64__
#define CONDITION_VERSION "GLIBC_2.3.2"
#else
#define CONDITION_VERSION FIRST_GLIBC
#endif

enum { NO_ATTEMPT, TRY_MUTEX, TRY_READING, TRY_WRITING };

enum {
#define WAITER(name, ...) WAITER_##name,
#define VERSIONED(id, ...) WAITER_##id,
#include "waiters.h"
  WAITER_syscall,
  WAITER_COUNT
};
_Static_assert((int)ENTRY_COUNT + WAITER_COUNT <= MOST_FUNCTIONS, "each function needs a place for its name");
const int waiter_count = WAITER_COUNT;

const struct waiter waiters[] = {
#define WAITER(name, ...) {#name, __VA_ARGS__},
#define VERSIONED(id, name, version, ...) {#name, __VA_ARGS__},
#include "waiters.h"
    {"syscall", ON_SIGNAL, FUTEX},
};

NEAR int follows_waits;

static inline libc_function next(libc_function* known, const char* name) {
  if (SELDOM(!LOAD(*known))) STORE(*known, (libc_function)find_next(name));
  return *known;
}

// Before glibc 2.30, trying a lock for readers and writers could leave another thread waiting for ever.
static int may_try(int attempt) {
  static int trust;  // 1 or -1, once it is known
  if (attempt == TRY_MUTEX) return 1;
  if (SELDOM(!LOAD(trust))) STORE(trust, strverscmp(gnu_get_libc_version(), "2.30") >= 0 ? 1 : -1);
  return trust > 0;
}

static NEAR libc_function attempts[TRY_WRITING + 1];
static NEAR libc_function hidden[WAITER_COUNT];

static RARE word wait_for_lock(word a1, word a2, word a3, int id, const void* caller) {
  libc_function f = next(&hidden[id], waiters[id].name);
  return LOAD(follows_waits) ? follow_wait(id, f, (const word[]){0, a1, a2, a3, 0, 0, 0}, caller) : f(a1, a2, a3);
}

static RARE int first_attempt(int attempt, word lock) {
  static const char* const names[] = {
      NULL, "pthread_mutex_trylock", "pthread_rwlock_tryrdlock", "pthread_rwlock_trywrlock"};
  return may_try(attempt) ? (int)next(&attempts[attempt], names[attempt])(lock) : EBUSY;
}

// A framework takes several locks for each launch, so one that is free must cost next to nothing.
static inline __attribute__((always_inline)) word wrap_lock(int id, const void* caller, word a1, word a2, word a3) {
  int attempt = waiters[id].attempt;
  if (!SELDOM(!LOAD(follows_waits))) {
    libc_function f = LOAD(attempts[attempt]);
    int result = SELDOM(!f) ? first_attempt(attempt, a1) : (int)f(a1);
    if (!SELDOM(result == EBUSY)) return result;
  } else if (LOAD(hidden[id])) {
    return hidden[id](a1, a2, a3);
  }
  return wait_for_lock(a1, a2, a3, id, caller);
}

static int status_of(const siginfo_t* info) {
  return info->si_code == CLD_EXITED ? W_EXITCODE(info->si_status, 0) : info->si_status;
}

// A parent tells how its child ended, even if it uses no GPU itself.
static RARE word reap(int id, libc_function f, word* a, const void* caller) {
  const struct waiter* w = &waiters[id];
  union { int status; siginfo_t info; } own = {0};
  if (!a[w->status]) a[w->status] = (word)&own;
  word result = LOAD(follows_waits) ? follow_wait(id, f, a, caller) : call_libc(f, a);
  int saved_errno = errno;
  if (w->shape == CHILD && (int)result > 0) {
    int status = *(const int*)a[w->status];
    if (WIFEXITED(status) || WIFSIGNALED(status)) report_fate(result, FATE_ENDED | (status & 0xffff));
  } else if (w->shape == CHILD_INFO && !(int)result) {
    const siginfo_t* info = (const siginfo_t*)a[w->status];
    int ended = info->si_code == CLD_EXITED || info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED;
    if (info->si_pid > 0 && ended) report_fate(info->si_pid, FATE_ENDED | status_of(info));
  }
  errno = saved_errno;
  return result;
}

// VIDIOC_DQBUF, whatever the size of its structure.
static int takes_video_buffer(word request) { return (request & 0xc000ffff) == (0xc0000000 | 'V' << 8 | 17); }

// Six words hold the arguments of any of these functions, also where an offset takes two and an even place.
#define SIX_WORDS word a1, word a2, word a3, word a4, word a5, word a6

static inline __attribute__((always_inline)) word wrap_waiter(int id, const void* caller, SIX_WORDS) {
  const struct waiter* w = &waiters[id];
  if (w->attempt) return wrap_lock(id, caller, a1, a2, a3);
  libc_function f = next(&hidden[id], w->name);
  if (w->status) return reap(id, f, (word[]){0, a1, a2, a3, a4, a5, a6}, caller);
  if (!LOAD(follows_waits) || self.inside || (w->shape == IOCTL && !takes_video_buffer(a2)))
    return f(a1, a2, a3, a4, a5, a6);
  return follow_wait(id, f, (const word[]){0, a1, a2, a3, a4, a5, a6}, caller);
}

#define AS_VERSION(id, name, version, declaration) \
  __asm__(".symver versioned_" #id ", " #name "@" version); EXPORT declaration

#define WAITER_BODY(id) { return wrap_waiter(WAITER_##id, __builtin_return_address(0), a1, a2, a3, a4, a5, a6); }
#define WAITER(name, ...) AS(name, word wrapped_##name(SIX_WORDS)) WAITER_BODY(name)
#define VERSIONED(id, name, version, ...) AS_VERSION(id, name, version, word versioned_##id(SIX_WORDS)) WAITER_BODY(id)
#include "waiters.h"

// Python signals a condition only to let go of its global lock, which it does around each call into a framework.
#define CONDITION_WAKER(name)                                                           \
  AS_VERSION(name, name, CONDITION_VERSION, word versioned_##name(word object)) {       \
    static libc_function known;                                                         \
    if (LOAD(follows_waits))                                                            \
      note_wake(object, is_in_python(__builtin_return_address(0)) ? YIELDING : GIVING); \
    return next(&known, #name)(object);                                                 \
  }
CONDITION_WAKER(pthread_cond_signal)
CONDITION_WAKER(pthread_cond_broadcast)

AS(sem_post, word wrapped_sem_post(word semaphore)) {
  static libc_function known;
  int was_lock = note_release(semaphore);
  if (LOAD(follows_waits)) note_wake(semaphore, was_lock ? UNLOCKING : GIVING);
  return next(&known, "sem_post")(semaphore);
}

AS(sem_trywait, word wrapped_sem_trywait(word semaphore)) {
  static libc_function known;
  word result = next(&known, "sem_trywait")(semaphore);
  if (is_in_python(__builtin_return_address(0))) note_attempt(semaphore, result);
  return result;
}

// The C library's own write goes past its wrapper.
AS(fflush, word wrapped_fflush(FILE* stream)) {
  static libc_function known;
  if (LOAD(follows_waits) && stream && !self.inside && is_recording()) {
    int saved_errno = errno;
    note_write(fileno_unlocked(stream), NULL, 0);
    errno = saved_errno;
  }
  return next(&known, "fflush")((word)stream);
}

AS(pthread_create, word wrapped_pthread_create(word thread, word attributes, word function, word argument)) {
  static libc_function known;
  libc_function create = next(&known, "pthread_create");
  if (self.inside || is_in_driver(__builtin_return_address(0))) return create(thread, attributes, function, argument);
  return start_thread(create, thread, attributes, function, argument);
}

static word create_c11_thread(word thread, word attributes, word function, word argument) {
  static libc_function known;
  return next(&known, "thrd_create")(thread, function, argument);
}

#define C11_STARTER(id, version)                                                                         \
  AS_VERSION(id, thrd_create, version, word versioned_##id(word thread, word function, word argument)) { \
    return start_thread((libc_function)(void*)create_c11_thread, thread, 0, function, argument);         \
  }
C11_STARTER(thrd_create, "GLIBC_2.28")
C11_STARTER(thrd_create_moved, "GLIBC_2.34")

AS(socketpair, word wrapped_socketpair(word domain, word type, word protocol, word ends)) {
  static libc_function known;
  word result = next(&known, "socketpair")(domain, type, protocol, ends);
  if (!(int)result) note_socket_pair((const int*)ends);
  return result;
}

AS(mlockall, word wrapped_mlockall(word flags)) {
  static libc_function known;
  word result = next(&known, "mlockall")(flags);
  if (!(int)result) unlock_rings();
  return result;
}

static libc_function libc_syscall(void) {
  static libc_function known;
  return next(&known, "syscall");
}

static word call_futex(SIX_WORDS) { return libc_syscall()(SYS_futex, a1, a2, a3, a4, a5, a6); }

AS(syscall, word wrapped_syscall(word number, SIX_WORDS)) {
  if (number == SYS_futex && LOAD(follows_waits)) {
    int command = a2 & FUTEX_CMD_MASK;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) note_wake(a1, GIVING);
    if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) {
      const word a[] = {0, a1, a2, a3, a4, a5, a6};
      return follow_wait(WAITER_syscall, (libc_function)(void*)call_futex, a, __builtin_return_address(0));
    }
  }
  return libc_syscall()(number, a1, a2, a3, a4, a5, a6);
}

#define EXIT_BODY(name)         \
  {                             \
    static libc_function known; \
    note_exit(code);            \
    next(&known, #name)(code);  \
  }
AS(_exit, void wrapped_exit(int code)) EXIT_BODY(_exit)
AS(_Exit, void wrapped_Exit(int code)) EXIT_BODY(_Exit)
