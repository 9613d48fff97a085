#include "injector/redact/relay/brief_io.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>
#include <unistd.h>

enum { PATIENCE_MICROSECONDS = 10000 };

static void interrupt(int number)
{
	(void)number;
}

/* It repeats, in case the first signal comes before the call has begun to wait. */
static void set_alarm(suseconds_t after)
{
	static bool handled;
	int code = errno;

	if (!handled) {
		sigset_t alarm;
		sigemptyset(&alarm);
		sigaddset(&alarm, SIGALRM);
		sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
		sigprocmask(SIG_UNBLOCK, &alarm, NULL);
		handled = true;
	}
	setitimer(ITIMER_REAL, &(struct itimerval){{0, after}, {0, after}}, NULL);
	errno = code;
}

ssize_t brief_read(int fd, void *bytes, size_t len)
{
	set_alarm(PATIENCE_MICROSECONDS);
	ssize_t got = read(fd, bytes, len);
	set_alarm(0);
	return got;
}

ssize_t brief_write(int fd, const void *bytes, size_t len)
{
	set_alarm(PATIENCE_MICROSECONDS);
	ssize_t wrote = write(fd, bytes, len);
	set_alarm(0);
	return wrote;
}
