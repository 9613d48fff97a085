#include "injector/task/notify.h"

#include <sys/wait.h>

#include "base/process.h"
#include "base/strings.h"
#include "base/units.h"
#include "keystore/terms/scope.h"

#define QUIET_PERIOD (5 * SECOND)

/* Not the caller's PATH: it may lead through the workspace, where the task can put programs. */
static const char *const notifiers[] = {
	"/usr/bin/notify-send",
	"/usr/local/bin/notify-send",
	"/run/current-system/sw/bin/notify-send",
};

void notify_owner(const char *agent, const char *host, const char *approval)
{
	static int64_t quiet_until;
	static pid_t previous;
	char name[HOST_NAME_SIZE];
	struct error ignored;

	if (clock_monotonic() < quiet_until || (previous && waitpid(previous, NULL, WNOHANG) == 0))
		return;
	quiet_until = clock_monotonic() + QUIET_PERIOD;
	previous = 0;
	/* Notifications render markup, so the only text from the task is a valid host name. */
	AUTO_FREE char *body = xasprintf(
		"Agent %s has a request to %s waiting as %s. Run `vault approve` to see it.", agent,
		host_name_normalise(host, strlen(host), name) ? name : "a host", approval);
	for (size_t i = 0; i < COUNT_OF(notifiers) && !previous; i++)
		process_spawn((const char *[]){notifiers[i], "--app-name=vault", "--",
					       "Approval needed", body, NULL},
			      (const char *const *)environ, "/", (int[]){-1, -1, -1}, 3, &previous,
			      &ignored);
}
