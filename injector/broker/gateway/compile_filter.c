/* The system calls that the broker may make. Run by the build, it prints the filter as C. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "injector/sandbox/filter_compiler.h"

static const char allowed_calls[] =
	"accept4 brk clock_gettime clock_gettime64 close connect epoll_ctl epoll_pwait epoll_wait "
	"exit exit_group fcntl fcntl64 fstat fstat64 futex getpeername getpid getrandom getsockopt "
	"gettimeofday lseek lstat madvise mlock mmap mmap2 mprotect mremap munlock munmap "
	"newfstatat openat poll ppoll read recvfrom restart_syscall rt_sigprocmask rt_sigreturn "
	"sendto setsockopt shutdown sigaltstack stat statx time write writev";

int main(void)
{
	filter_begin(SCMP_ACT_ERRNO(EPERM));
	rules(SCMP_ACT_ALLOW, allowed_calls);
	rule_when(SCMP_ACT_ALLOW, "socket", IS(0, AF_INET));
	rule_when(SCMP_ACT_ALLOW, "socket", IS(0, AF_INET6));
	puts("#include <linux/filter.h>");
	puts("const struct sock_fprog broker_filter = ");
	filter_print();
	puts(";");
	return EXIT_SUCCESS;
}
