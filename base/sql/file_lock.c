#include "base/sql/file_lock.h"

#include <signal.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"

static void interrupt(int number)
{
	(void)number;
}

static int wait_for_lock(int fd, int64_t deadline)
{
	while (flock(fd, LOCK_EX) < 0) {
		if (errno != EINTR)
			return negative(errno);
		if (clock_monotonic() >= deadline)
			return -EBUSY;
	}
	return 0;
}

int file_lock(int fd, int64_t patience)
{
	/* It repeats, as one signal could come just before the wait begins. */
	static const struct itimerspec ticks = {.it_value.tv_nsec = 100000000,
						.it_interval.tv_nsec = 100000000};
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMAX};
	sigset_t ours, previous;
	timer_t timer;

	if (flock(fd, LOCK_EX | LOCK_NB) == 0)
		return 0;
	if (patience == 0)
		return -EBUSY;
	event._sigev_un._tid = gettid();
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0)
		return negative(errno);
	sigaction(SIGRTMAX, &(struct sigaction){.sa_handler = interrupt}, NULL);
	sigemptyset(&ours);
	sigaddset(&ours, SIGRTMAX);
	pthread_sigmask(SIG_UNBLOCK, &ours, &previous);
	timer_settime(timer, 0, &ticks, NULL);

	int result = wait_for_lock(fd, clock_monotonic() + patience);
	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return result;
}

void file_unlock(int fd)
{
	flock(fd, LOCK_UN);
}
