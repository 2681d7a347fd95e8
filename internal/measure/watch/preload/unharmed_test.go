package preload

import (
	"os/exec"
	"runtime"
	"testing"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
	runfile "jetlag/internal/record"
)

func TestAWaitCanBeCancelled(t *testing.T) {
	w := plainWatch(t)
	printed := w.runC(`static void say(int* unused) { puts("unwound"); enter(); }
		static void* work(void* unused) {
			int guard __attribute__((cleanup(say)));
			pthread_cancel(pthread_self());
			enter();  // its files are made while the cancellation is pending
			fputs("still ", stdout);
			sleep(3600);
			return NULL;
		}
		int main(void) {
			pthread_t thread;
			void* result;
			pthread_create(&thread, NULL, work, NULL);
			return pthread_join(thread, &result) || result != PTHREAD_CANCELED;
		}`, "-fexceptions")
	equal(t, printed, "still unwound\n")
	w.expect("sync-device", "sync-device", "exit")
}

func TestASignalHandlerMayWaitOrJumpOutOfAWait(t *testing.T) {
	w := plainWatch(t)
	w.runC(`static sigjmp_buf out;
		static void rest(int signal) { usleep(100); }
		static void jump(int signal) { siglongjmp(out, 1); }
		int main(void) {
			enter();
			signal(SIGALRM, rest);
			ualarm(1000, 5000);
			if (usleep(60000000) != -1 || errno != EINTR) return 1;
			if (!sigsetjmp(out, 0)) {
				signal(SIGALRM, jump);
				sleep(3600);
			}
			enter();
		}`)
	w.expect("sync-device", "sync-device", "exit")
	equal(t, w.Dropped(), 0)
}

func TestLocksAndErrorsAreAsAlone(t *testing.T) {
	w := plainWatch(t)
	printed := w.runC(`static pthread_mutex_t robust, checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
		static void* die(void* unused) { return (void*)(long)pthread_mutex_lock(&robust); }
		int main(void) {
			enter();
			pthread_mutexattr_t kind;
			pthread_mutexattr_init(&kind);
			pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
			pthread_mutex_init(&robust, &kind);
			pthread_t thread;
			pthread_create(&thread, NULL, die, NULL);
			pthread_join(thread, NULL);
			dlopen("no such library", RTLD_NOW);
			printf("%d", pthread_mutex_lock(&robust) == EOWNERDEAD);
			printf("%d", !pthread_mutex_lock(&checked) && pthread_mutex_lock(&checked) == EDEADLK);
			printf("%d", read(-1, NULL, 0) == -1 && errno == EBADF);
			printf("%d", nanosleep(NULL, NULL) == -1 && errno == EFAULT);
			printf("%d", wait(NULL) == -1 && errno == ECHILD);
			printf("%d", dlerror() != NULL);
		}`)
	equal(t, printed, "111111")
}

// Such an allocator calls the wrappers before any constructor has run, and must not be called back.
func TestAnAllocatorThatLocks(t *testing.T) {
	allocator := compile(t, `#include <pthread.h>
		#include <stdlib.h>
		#include <sys/syscall.h>
		#include <unistd.h>
		void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
		static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
		static __thread int within __attribute__((tls_model("initial-exec")));
		static void pass(void) {
			if (within++) abort();
			pthread_mutex_lock(&lock);
			syscall(SYS_getpid);
			pthread_mutex_unlock(&lock);
			within--;
		}
		void* malloc(size_t size) { pass(); return __libc_malloc(size); }
		void* calloc(size_t count, size_t size) { pass(); return __libc_calloc(count, size); }
		__attribute__((constructor)) static void start(void) { pass(); }`, "-shared")
	w := plainWatch(t)
	command := w.command(preloadtest.Dlsym, "cuCtxSynchronize; block usleep 100")
	command.Env = append(command.Env, "LD_PRELOAD="+w.library+":"+allocator)
	output(t, command)
	w.drain()
	w.expect("sync-device", "exit")
}

func TestALaterPreloadStillSeesWaits(t *testing.T) {
	for _, style := range []string{"gnu", "sysv"} {
		own := compile(t, `int usleep(unsigned us) { return puts("mine") < 0; }`, "-shared", "-Wl,--hash-style="+style)
		w := plainWatch(t)
		command := w.commandC(`int main(void) { enter(); return usleep(1); }`)
		command.Env = append(command.Env, "LD_PRELOAD="+w.library+":"+own)
		equal(t, output(t, command), "mine\n")
	}
}

func TestOldConditionVariablesKeepTheirFunctions(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only amd64 has two kinds")
	}
	w := plainWatch(t)
	// The old kind is a pointer, which its first use allocates.
	w.runC(`__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
		int main(void) {
			static union { pthread_cond_t condition; void* pointer; } old;
			static pthread_mutex_t mutex;
			enter();
			pthread_mutex_lock(&mutex);
			int result = pthread_cond_timedwait(&old.condition, &mutex, &(struct timespec){1, 0});
			return result != ETIMEDOUT || (size_t)old.pointer < 4096;
		}`)
}

func TestThreadSanitizerFindsNoFault(t *testing.T) {
	w := plainWatch(t)
	command := w.commandC(`static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
		static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
		static int shared;
		static void* work(void* unused) {
			enter();
			pthread_mutex_lock(&mutex);
			shared++;
			usleep(1000);
			pthread_cond_broadcast(&condition);
			while (shared < 2) pthread_cond_wait(&condition, &mutex);
			pthread_mutex_unlock(&mutex);
			return NULL;
		}
		int main(void) {
			pthread_t thread;
			enter();
			pthread_create(&thread, NULL, work, NULL);
			work(NULL);
			return pthread_join(thread, NULL);
		}`, "-fsanitize=thread")
	alone := exec.Command(command.Path)
	alone.Env = []string{w.kit.Env()}
	if printed, err := alone.CombinedOutput(); err != nil {
		t.Skipf("the sanitizer does not work here: %s", printed)
	}
	equal(t, output(t, command), "")
	w.drain()
	equal(t, len(w.ofKind(calls.SyncDevice)), 3)
}

func TestChildrenThatRunNoHandlersLeaveTheRingAlone(t *testing.T) {
	w := plainWatch(t)
	w.runC(`int main(void) {
			enter();
			if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) _exit(usleep(1000));
			if (!vfork()) _exit(3);
			for (int status; wait(&status) > 0;) if (WIFSIGNALED(status)) return 1;
			syscall(SYS_exit_group, 0);
		}`)
	equal(t, len(w.blocks(runfile.BlockedSleep)), 0)
	equal(t, w.all[0].Thread.Process.Ending, calls.Vanished)
}

func TestRingsTakeNoneOfTheProgramsLockedMemory(t *testing.T) {
	w := plainWatch(t)
	printed := w.runC(`#include <string.h>
		#include <sys/mman.h>
		static void* work(void* unused) { enter(); return NULL; }
		int main(void) {
			enter();
			if (mlockall(MCL_CURRENT | MCL_FUTURE)) return puts("refused") < 0;
			pthread_t thread;
			pthread_create(&thread, NULL, work, NULL);
			pthread_join(thread, NULL);
			FILE* maps = fopen("/proc/self/smaps", "r");
			int is_ring = 0;
			for (char line[999]; fgets(line, sizeof line, maps);) {
				is_ring |= !!strstr(line, "memfd:jetlag-ring");
				if (strncmp(line, "VmFlags:", 8)) continue;
				if (is_ring) puts(strstr(line, " lo ") ? "locked" : "free");
				is_ring = 0;
			}
		}`)
	if printed == "refused\n" {
		t.Skip("this user may not lock so much memory")
	}
	equal(t, printed, "free\nfree\n")
}
