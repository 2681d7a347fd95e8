package preload

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"jetlag/internal/measure/watch/calls"
)

// handOver has the main thread pass ten inputs to a worker, as the macros say, and then print its own id.
const handOver = `#include <fcntl.h>
	#include <netinet/in.h>
	#include <poll.h>
	#include <sys/eventfd.h>
	#include <sys/socket.h>
	#include <sys/un.h>
	static int ends[2];
	static sem_t relayed;
	static eventfd_t value = 1;
	static struct sockaddr_in port = {AF_INET, 0, {0x0100007f}};
	static void bind_port(int type) {
		socklen_t size = sizeof port;
		ends[0] = socket(AF_INET, type, 0);
		ends[1] = socket(AF_INET, type, 0);
		bind(ends[0], (void*)&port, size);
		getsockname(ends[0], (void*)&port, &size);
	}
	static void connect_to(void* address, socklen_t size) {
		listen(ends[0], 1);
		connect(ends[1], address, size);
		ends[0] = accept(ends[0], NULL, NULL);
	}
	static void connect_locally(void) {
		struct sockaddr_un name = {AF_UNIX};
		sprintf(name.sun_path + 1, "hand-over-%d", getpid());
		ends[0] = socket(AF_UNIX, SOCK_STREAM, 0);
		ends[1] = socket(AF_UNIX, SOCK_STREAM, 0);
		bind(ends[0], (void*)&name, sizeof name);
		connect_to(&name, sizeof name);
	}
	#define WRITE write(ends[1], &value, 8)
	#define READ read(ends[0], &(long long){0}, 8)
	int cuMemFree_v2(long);
	static void* relay(void* unused) {
		fake_announce((const char* [32]){"cuMemFree_v2"});
		errno = 1234;
		cuMemFree_v2(0);
		while (READ == 8) sem_post(&relayed);
		return NULL;
	}
	static void* work(void* unused) { for (int i = 0; i < 10; i++) { enter(); TAKE; } return NULL; }
	int main(void) {
		pthread_t worker, other;
		sem_init(&relayed, 0, 0);
		OPEN;
		pthread_create(&worker, NULL, work, NULL);
		for (int i = 0; i < 10; i++) { WORK; usleep(10000); GIVE; }
		pthread_join(worker, NULL);
		printf("%d", getpid());
	}`

func TestAnInputTellsWhichThreadItCameFrom(t *testing.T) {
	for name, flags := range map[string]string{
		"a pipe":            "OPEN=pipe(ends)",
		"a poll and a read": "OPEN=pipe(ends) TAKE=poll(&(struct\tpollfd){ends[0],POLLIN},1,-1),READ",
		"a pair of sockets": "OPEN=socketpair(AF_UNIX,SOCK_STREAM,0,ends)",
		"a named socket":    "OPEN=connect_locally()",
		"TCP":               "OPEN=bind_port(SOCK_STREAM),connect_to(&port,sizeof(port))",
		"UDP":               "OPEN=bind_port(SOCK_DGRAM) GIVE=sendto(ends[1],&value,8,0,(void*)&port,sizeof(port))",
		"an eventfd": "OPEN=ends[0]=ends[1]=eventfd(0,EFD_SEMAPHORE) GIVE=eventfd_write(ends[1],1) " +
			"TAKE=eventfd_read(ends[0],&value)",
		"a thread with no GPU work": "OPEN=pipe(ends),pthread_create(&other,NULL,relay,NULL) TAKE=sem_wait(&relayed)",
		"a camera":                  "OPEN=pipe(ends) WORK=",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{"-w"}
			for definition := range strings.SplitSeq("TAKE=READ GIVE=WRITE WORK=enter() "+flags, " ") {
				args = append(args, "-D"+definition)
			}
			w := plainWatch(t)
			want, _ := strconv.Atoi(w.runC(handOver, args...))
			if name == "a camera" {
				want = 0
			}
			origins := []int{0}
			for _, c := range w.ofKind(calls.Block) {
				origins = append(origins, c.Origin)
			}
			origins = slices.Compact(slices.Sorted(slices.Values(origins)))
			equal(t, origins, slices.Compact([]int{0, want}))
		})
	}
}
