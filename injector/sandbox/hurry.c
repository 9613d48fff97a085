#include "injector/sandbox/hurry.h"

#include <signal.h>
#include <time.h>

static const struct timespec patience = {.tv_nsec = 2000000};

static timer_t timer;
static bool running;

static void on_signal(int number UNUSED)
{
}

bool hurry_begin(void)
{
	const struct sigaction interrupt = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
	struct sigevent expiry = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};

	if (running || sigaction(SIGRTMIN, &interrupt, NULL) < 0 ||
	    timer_create(CLOCK_MONOTONIC, &expiry, &timer) < 0)
		return false;
	timer_settime(timer, 0, &(struct itimerspec){patience, patience}, NULL);
	running = true;
	return true;
}

void hurry_end(const bool *outermost)
{
	if (!*outermost)
		return;
	timer_delete(timer);
	running = false;
}
