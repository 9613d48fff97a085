#include "vault/support/kill.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* The broker first: it is the way out. */
static const enum task_process victims[] = {TASK_BROKER, TASK_INIT};

void task_kill(const struct task *task)
{
	for (size_t i = 0; i < COUNT_OF(victims); i++) {
		AUTO_FD pidfd = process_open(task->processes[victims[i]]);
		if (pidfd >= 0)
			syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0);
	}
}

bool task_is_dead(const struct task *task, int64_t deadline)
{
	for (size_t i = 0; i < COUNT_OF(victims); i++) {
		AUTO_FD pidfd = process_open(task->processes[victims[i]]);
		int timeout = (int)MAX(deadline - clock_monotonic(), 0);
		if (pidfd != -ESRCH && (pidfd < 0 || !process_ended(pidfd, timeout)))
			return false;
	}
	return true;
}
