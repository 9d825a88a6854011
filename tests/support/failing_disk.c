/*
 * Preloaded, it spoils call number $SPOIL_CALL of those that write, sync or rename a file: the call fails, or with
 * $SPOIL_BY_KILLING the process dies there. It says so on standard error.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int calls;

static int is_spoiled(void) {
  if (++calls != atoi(getenv("SPOIL_CALL"))) return 0;
  syscall(SYS_write, STDERR_FILENO, "spoiled\n", 8);
  if (getenv("SPOIL_BY_KILLING")) kill(getpid(), SIGKILL);
  errno = ENOSPC;
  return 1;
}

ssize_t write(int fd, const void* data, size_t size) {
  struct stat status;
  const int is_of_a_file = fd > STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
  return is_of_a_file && is_spoiled() ? -1 : syscall(SYS_write, fd, data, size);
}

int fsync(int fd) { return is_spoiled() ? -1 : syscall(SYS_fsync, fd); }

int rename(const char* from, const char* to) { return is_spoiled() ? -1 : syscall(SYS_rename, from, to); }
