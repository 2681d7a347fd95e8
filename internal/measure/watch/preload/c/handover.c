// Makes files of memory, and hands them to the recorder through its socket. They have no names, so no other program can
// open them, and the kernel tells the recorder who has sent them. Nothing here waits for the recorder, and no
// descriptor stays open, since the program may close any.
#include "standin.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

// After mlockall, each new mapping counts against the program's limit on locked memory, but one that grows stays as it
// was. A file of -1 gives memory of this process's own.
void* map_unlocked(int file, size_t size) {
  void* page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
  if (page == MAP_FAILED) return page;
  munlock(page, PAGE);
  void* whole = mremap(page, PAGE, size, MREMAP_MAYMOVE);
  if (whole == MAP_FAILED) munmap(page, PAGE);
  return whole;
}

// The directory's own path may be too long for a socket's address. It returns -1 if the recorder takes no more.
int connect_in(int directory, uint64_t id) {
  struct sockaddr_un address = {AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/socket-%llx", directory, (unsigned long long)id);
  int line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (line < 0 || !connect(line, (struct sockaddr*)&address, sizeof address)) return line;
  close(line);
  return -1;
}

// It closes the line, and returns whether the message went.
int hand_over(int line, uint64_t process, int kind, int file) {
  if (line < 0) return 0;
  struct handover what = {{MAGIC, LAYOUT_VERSION}, process, kind};
  struct iovec part = {&what, sizeof what};
  union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof file)];
  } rights = {{CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS}};
  struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
  if (file >= 0) {
    memcpy(CMSG_DATA(&rights.header), &file, sizeof file);
    message.msg_control = &rights;
    message.msg_controllen = sizeof rights;
  }
  int sent = sendmsg(line, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof what;
  close(line);
  return sent;
}

// A TK1's kernel is older than memfd_create.
static int open_nameless(const char* label) {
  enum { CLOSE_ON_EXEC = 1 };
  int file = -1;
#ifdef SYS_memfd_create
  file = syscall(SYS_memfd_create, label, CLOSE_ON_EXEC);
#endif
  if (file >= 0) return file;
  char path[] = "/dev/shm/jetlag-XXXXXX";
  file = mkostemp(path, O_CLOEXEC);
  if (file >= 0) unlink(path);
  return file;
}

// The recorder learns that this process could not make the file.
void discard(struct draft* d) {
  if (d->memory != MAP_FAILED) munmap(d->memory, d->size);
  if (d->file >= 0) close(d->file);
  hand_over(d->line, 0, NO_FILE, -1);
}

// It connects first, since that is cheap, and fails if the recorder has gone.
int begin_file(struct draft* d, size_t size) {
  int directory = open(meeting.directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (directory < 0) return 0;
  *d = (struct draft){connect_in(directory, control->id), -1, MAP_FAILED, size};
  close(directory);
  // Going past this limit would kill the program.
  struct rlimit64 limit;
  if (d->line >= 0 && !getrlimit64(RLIMIT_FSIZE, &limit) && limit.rlim_cur >= size)
    d->file = open_nameless(size == sizeof(struct ring) ? "jetlag-ring" : "jetlag-process");
  if (d->file >= 0) d->memory = map_unlocked(d->file, size);
  // With all its pages allocated, a lack of memory cannot fault the program later.
  if (d->memory == MAP_FAILED || posix_fallocate64(d->file, 0, size)) {
    discard(d);
    return 0;
  }
  *(struct header*)d->memory = (struct header){MAGIC, LAYOUT_VERSION};
  return 1;
}

int finish_file(struct draft* d, uint64_t process, int kind) {
  int sent = hand_over(d->line, process, kind, d->file);
  close(d->file);
  if (!sent) munmap(d->memory, d->size);
  return sent;
}
