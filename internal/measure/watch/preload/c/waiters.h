// Each function of the C library that may wait: its name, and the fields of struct waiter from `on` on.
// Whoever includes this defines WAITER, and VERSIONED for a function that is exported under one version alone.
// The variants for a 64-bit time_t on armv7 have other names, and are left alone.

// A function that an old C library lacks. With these versions, nothing there can find the wrapper.
#define SINCE_2_30(name, ...) \
  VERSIONED(name, name, "GLIBC_2.30", __VA_ARGS__) VERSIONED(name##_moved, name, "GLIBC_2.34", __VA_ARGS__)

WAITER(nanosleep, ON_SLEEP, .timeout = 1, .unit = TIMESPEC)
WAITER(clock_nanosleep, ON_SLEEP, CLOCK_SLEEP, .timeout = 3, .unit = TIMESPEC)
WAITER(usleep, ON_SLEEP, .timeout = 1, .unit = MICROSECONDS)
WAITER(sleep, ON_SLEEP, .timeout = 1, .unit = SECONDS)

WAITER(poll, ON_READ, POLL, .timeout = 3, .unit = MILLISECONDS)
WAITER(__poll_chk, ON_READ, POLL, .timeout = 3, .unit = MILLISECONDS)
WAITER(ppoll, ON_READ, POLL, .timeout = 3, .unit = TIMESPEC)
WAITER(__ppoll_chk, ON_READ, POLL, .timeout = 3, .unit = TIMESPEC)
WAITER(select, ON_READ, SELECT, .timeout = 5, .unit = TIMEVAL)
WAITER(pselect, ON_READ, SELECT, .timeout = 5, .unit = TIMESPEC)
WAITER(epoll_wait, ON_READ, EPOLL)
WAITER(epoll_pwait, ON_READ, EPOLL)
VERSIONED(epoll_pwait2, epoll_pwait2, "GLIBC_2.35", ON_READ, EPOLL)
WAITER(read, ON_READ, ANY_FILE)
WAITER(__read_chk, ON_READ, ANY_FILE)
WAITER(readv, ON_READ, ANY_FILE)
WAITER(recv, ON_READ, DESCRIPTOR)
WAITER(__recv_chk, ON_READ, DESCRIPTOR)
WAITER(recvfrom, ON_READ, DESCRIPTOR)
WAITER(__recvfrom_chk, ON_READ, DESCRIPTOR)
WAITER(recvmsg, ON_READ, DESCRIPTOR)
WAITER(recvmmsg, ON_READ, DESCRIPTOR)
WAITER(accept, ON_READ, DESCRIPTOR)
WAITER(accept4, ON_READ, DESCRIPTOR)
WAITER(mq_receive, ON_READ, DESCRIPTOR)
WAITER(mq_timedreceive, ON_READ, DESCRIPTOR)
WAITER(ioctl, ON_READ, IOCTL)

WAITER(write, ON_WRITE, ANY_FILE)
WAITER(writev, ON_WRITE, ANY_FILE)
WAITER(send, ON_WRITE, DESCRIPTOR)
WAITER(sendto, ON_WRITE, DESCRIPTOR)
WAITER(sendmsg, ON_WRITE, DESCRIPTOR)
WAITER(sendmmsg, ON_WRITE, DESCRIPTOR)
WAITER(connect, ON_WRITE, DESCRIPTOR)

WAITER(fsync, ON_DISK, DESCRIPTOR)
WAITER(fdatasync, ON_DISK, DESCRIPTOR)
WAITER(msync, ON_DISK)
WAITER(pread, ON_DISK, DESCRIPTOR)
WAITER(pread64, ON_DISK, DESCRIPTOR)
WAITER(__pread_chk, ON_DISK, DESCRIPTOR)
WAITER(__pread64_chk, ON_DISK, DESCRIPTOR)
WAITER(pwrite, ON_DISK, DESCRIPTOR)
WAITER(pwrite64, ON_DISK, DESCRIPTOR)

WAITER(pthread_mutex_lock, ON_LOCK, .attempt = TRY_MUTEX)
WAITER(pthread_mutex_timedlock, ON_LOCK, .attempt = TRY_MUTEX)
SINCE_2_30(pthread_mutex_clocklock, ON_LOCK, .attempt = TRY_MUTEX)
WAITER(pthread_rwlock_rdlock, ON_LOCK, .attempt = TRY_READING)
WAITER(pthread_rwlock_timedrdlock, ON_LOCK, .attempt = TRY_READING)
SINCE_2_30(pthread_rwlock_clockrdlock, ON_LOCK, .attempt = TRY_READING)
WAITER(pthread_rwlock_wrlock, ON_LOCK, .attempt = TRY_WRITING)
WAITER(pthread_rwlock_timedwrlock, ON_LOCK, .attempt = TRY_WRITING)
SINCE_2_30(pthread_rwlock_clockwrlock, ON_LOCK, .attempt = TRY_WRITING)
WAITER(flock, ON_LOCK, DESCRIPTOR)

VERSIONED(pthread_cond_wait, pthread_cond_wait, CONDITION_VERSION, ON_SIGNAL)
VERSIONED(pthread_cond_timedwait, pthread_cond_timedwait, CONDITION_VERSION, ON_SIGNAL)
SINCE_2_30(pthread_cond_clockwait, ON_SIGNAL)
WAITER(sem_wait, ON_SIGNAL)
WAITER(sem_timedwait, ON_SIGNAL)
SINCE_2_30(sem_clockwait, ON_SIGNAL)

WAITER(pthread_join, ON_JOIN)
WAITER(wait, ON_JOIN, CHILD, .status = 1)
WAITER(waitpid, ON_JOIN, CHILD, .status = 2)
WAITER(wait3, ON_JOIN, CHILD, .status = 1)
WAITER(wait4, ON_JOIN, CHILD, .status = 2)
WAITER(waitid, ON_JOIN, CHILD_INFO, .status = 3)

#undef WAITER
#undef VERSIONED
