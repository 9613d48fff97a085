/* The system calls that a task may make. Run by the build, it prints the filters as C. */
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "injector/sandbox/filter_compiler.h"
#include "injector/sandbox/helper/filters.h"

/* Any call that this file does not name fails with ENOSYS, on which programs fall back. */
static const char ordinary[] =
	/* Files */
	"access chdir chown chown32 close close_range copy_file_range dup dup2 dup3 faccessat "
	"faccessat2 fadvise64 fadvise64_64 arm_fadvise64_64 fallocate fchdir fchown fchown32 "
	"fchownat fcntl fcntl64 fdatasync fgetxattr flistxattr flock fremovexattr fstat fstat64 "
	"fstatat64 fstatfs fstatfs64 fsync ftruncate ftruncate64 futimesat getcwd getdents "
	"getdents64 getxattr inotify_add_watch inotify_init inotify_init1 inotify_rm_watch ioctl "
	"lchown lchown32 lgetxattr link linkat listxattr llistxattr _llseek lremovexattr lseek "
	"lstat lstat64 mkdir mkdirat newfstatat pipe pipe2 pread64 preadv preadv2 pwrite64 "
	"pwritev pwritev2 read readahead readlink readlinkat readv removexattr rename renameat "
	"renameat2 rmdir sendfile sendfile64 splice stat stat64 statfs statfs64 statx symlink "
	"symlinkat sync sync_file_range sync_file_range2 syncfs tee truncate truncate64 umask "
	"unlink unlinkat utime utimensat utimensat_time64 utimes write writev "
	/* Waiting */
	"epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
	"futex futex_time64 futex_waitv io_cancel io_destroy io_getevents io_setup io_submit "
	"_newselect pause poll ppoll ppoll_time64 pselect6 pselect6_time64 select "
	/* Memory */
	"brk cacheflush get_mempolicy madvise mbind membarrier memfd_create mincore mlock mlock2 "
	"mlockall mmap mmap2 mprotect mremap msync munlock munlockall munmap pkey_alloc pkey_free "
	"pkey_mprotect riscv_flush_icache set_mempolicy "
	/* Processes */
	"arch_prctl capget capset execve execveat exit exit_group fork getcpu getegid getegid32 "
	"geteuid geteuid32 getgid getgid32 getgroups getgroups32 getpgid getpgrp getpid getppid "
	"getpriority getrandom getresgid getresgid32 getresuid getresuid32 getrlimit getrusage "
	"getsid get_thread_area gettid getuid getuid32 ioprio_get ioprio_set landlock_add_rule "
	"landlock_create_ruleset landlock_restrict_self personality pidfd_open prctl prlimit64 "
	"rseq sched_getaffinity sched_getattr sched_getparam sched_get_priority_max "
	"sched_get_priority_min sched_getscheduler sched_rr_get_interval sched_setaffinity "
	"sched_setattr sched_setparam sched_setscheduler sched_yield seccomp setfsgid setfsuid "
	"setgid setgid32 setgroups setgroups32 setpgid setpriority setregid setresgid setresgid32 "
	"setresuid setresuid32 setreuid setrlimit set_robust_list setsid set_thread_area "
	"set_tid_address set_tls setuid setuid32 sysinfo times ugetrlimit uname vfork wait4 waitid "
	"waitpid "
	/* Signals and time */
	"alarm clock_getres clock_getres_time64 clock_gettime clock_gettime64 clock_nanosleep "
	"clock_nanosleep_time64 getitimer gettimeofday kill nanosleep pidfd_send_signal "
	"restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn "
	"rt_sigsuspend rt_sigtimedwait rt_sigtimedwait_time64 rt_tgsigqueueinfo setitimer "
	"sigaltstack signalfd signalfd4 sigreturn tgkill time timer_create timer_delete "
	"timerfd_create timerfd_gettime timerfd_settime timer_getoverrun timer_gettime "
	"timer_settime tkill "
	/* Sockets and IPC, all within the task's own namespaces */
	"accept accept4 bind connect getpeername getsockname getsockopt listen mq_getsetattr "
	"mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd recv "
	"recvfrom recvmmsg recvmsg semctl semget semop semtimedop send sendmmsg sendmsg sendto "
	"setsockopt shmat shmctl shmdt shmget shutdown socketpair";

static const char forbidden[] =
	"add_key bpf io_uring_setup keyctl perf_event_open pidfd_getfd process_vm_readv "
	"process_vm_writev ptrace request_key userfaultfd";

static const char for_nesting[] =
	"chroot fsconfig fsmount fsopen mount mount_setattr move_mount open_tree pivot_root "
	"sethostname setns umount2";

#define REFUSE SCMP_ACT_ERRNO(EPERM)

/* Other families, such as vsock, reach past a network namespace. */
static void add_socket_rules(void)
{
	const struct scmp_arg_cmp routing[] = {IS(0, AF_NETLINK), IS(2, NETLINK_ROUTE)};

	rule_when(SCMP_ACT_ALLOW, "socket", IS(0, AF_UNIX));
	rule_when(SCMP_ACT_ALLOW, "socket", IS(0, AF_INET));
	rule_when(SCMP_ACT_ALLOW, "socket", IS(0, AF_INET6));
	rule(SCMP_ACT_ALLOW, "socket", COUNT_OF(routing), routing);
}

/* clone3() stays unknown, because a filter cannot read its flags. */
static void add_namespace_rules(int variant)
{
#ifdef __s390__
	const unsigned clone_flags = 1;
#else
	const unsigned clone_flags = 0;
#endif
	if (variant & FILTER_NESTING) {
		rules(SCMP_ACT_ALLOW, "clone unshare");
		rules(SCMP_ACT_ALLOW, for_nesting);
		return;
	}
	rules(REFUSE, for_nesting);
	rule_when(SCMP_ACT_ALLOW, "clone", BITS(clone_flags, CLONE_NEWUSER, 0));
	rule_when(REFUSE, "clone", BITS(clone_flags, CLONE_NEWUSER, CLONE_NEWUSER));
	rule_when(SCMP_ACT_ALLOW, "unshare", BITS(0, CLONE_NEWUSER, 0));
	rule_when(REFUSE, "unshare", BITS(0, CLONE_NEWUSER, CLONE_NEWUSER));
}

/* A root caller's files belong to root on the host, so none may be set-id or hold capabilities. */
static void add_file_mode_rules(int variant)
{
	static const struct {
		const char *name;
		unsigned mode;
	} calls[] = {{"chmod", 1}, {"fchmod", 1},  {"fchmodat", 2}, {"fchmodat2", 2}, {"creat", 1},
		     {"mknod", 1}, {"mknodat", 2}, {"open", 2},     {"openat", 3}};
	const int for_root = variant & FILTER_ROOT_CALLER;

	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		const char *name = calls[i].name;
		const unsigned mode = calls[i].mode;
		if (!for_root) {
			rules(SCMP_ACT_ALLOW, name);
			continue;
		}
		rule_when(SCMP_ACT_ALLOW, name, BITS(mode, S_ISUID | S_ISGID, 0));
		rule_when(REFUSE, name, BITS(mode, S_ISUID, S_ISUID));
		rule_when(REFUSE, name, BITS(mode, S_ISGID, S_ISGID));
	}
	/* A filter cannot read its mode, but bubblewrap cannot nest without it. */
	if (!for_root || (variant & FILTER_NESTING))
		rules(SCMP_ACT_ALLOW, "openat2");
	rules(for_root && (variant & FILTER_NESTING) ? SCMP_ACT_ERRNO(ENOTSUP) : SCMP_ACT_ALLOW,
	      "fsetxattr lsetxattr setxattr");
}

int main(void)
{
	puts("#include \"injector/sandbox/helper/filters.h\"");
	puts("const struct sock_fprog syscall_filters[FILTER_COUNT] = {");
	for (int variant = 0; variant < FILTER_COUNT; variant++) {
		filter_begin(SCMP_ACT_ERRNO(ENOSYS));
		rules(SCMP_ACT_ALLOW, ordinary);
		rules(REFUSE, forbidden);
		add_socket_rules();
		add_namespace_rules(variant);
		add_file_mode_rules(variant);
		filter_print();
		puts(",");
	}
	puts("};");
	return EXIT_SUCCESS;
}
