#include "injector/task/renewals.h"

#include <sys/param.h>

#include "base/events.h"
#include "base/text.h"
#include "injector/issuers/lease.h"

/* A timer stands still while the machine sleeps, and a lease does not. */
#define LONGEST_WAIT (30 * SECOND)

struct renewals {
	struct accounts *accounts;
	struct event *timer;
	struct lease leases[]; /* one for each credential; unused while its name is NULL */
};

static int obtain(struct renewals *renewals, size_t index, struct error *err)
{
	struct issued *issued = renewals->accounts->issued;
	struct credential *credential = &issued->credentials[index];
	struct secret *value = NULL;

	TRY(lease_obtain(renewals->accounts->store, &renewals->leases[index], &value, err));
	issued_replace(issued, credential, value, credential->version + 1);
	/* A raw value is in the task's hands, where a new one cannot follow. */
	if (!credential->token)
		renewals->leases[index].renew_at = 0;
	return 0;
}

static void wait_for_next(struct renewals *renewals)
{
	int64_t next = INT64_MAX;

	for (size_t i = 0; i < renewals->accounts->issued->count; i++)
		if (renewals->leases[i].renew_at)
			next = MIN(next, renewals->leases[i].renew_at);
	if (next == INT64_MAX)
		return;
	struct timeval delay = timeval_of(MAX(0, MIN(next - clock_now(), LONGEST_WAIT)));
	evtimer_add(renewals->timer, &delay);
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct renewals *renewals = context;
	struct error err;

	for (size_t i = 0; i < renewals->accounts->issued->count; i++) {
		const struct lease *lease = &renewals->leases[i];
		if (lease->renew_at && lease->renew_at <= clock_now() &&
		    obtain(renewals, i, &err) < 0)
			notice("cannot renew %s yet: %s", lease->name, err.message);
	}
	wait_for_next(renewals);
}

int renewals_start(struct accounts *accounts, struct event_base *events, const struct strings *argv,
		   struct delivery *delivery, struct renewals **out, struct error *err)
{
	const struct issued *issued = accounts->issued;
	const struct task *task = accounts->task;
	AUTO(renewals) *renewals = xzalloc(sizeof *renewals + issued->count * sizeof(struct lease));

	renewals->accounts = accounts;
	renewals->timer = evtimer_new(events, on_timer, renewals);
	for (size_t i = 0; i < issued->count; i++) {
		const struct credential *credential = &issued->credentials[i];
		if (!binding_is_dynamic(&credential->binding))
			continue;
		renewals->leases[i] = (struct lease){
			.agent = task->agent,
			.task = task->id,
			.name = credential->name,
			.binding = &credential->binding,
			.writable = &task->writable,
			.cap = task->cap,
		};
		TRY(obtain(renewals, i, err));
		TRY(issued_deliver_one(issued, i, argv, delivery, err));
	}
	wait_for_next(renewals);
	*out = TAKE(renewals);
	return 0;
}

void renewals_free(struct renewals *renewals)
{
	if (renewals)
		event_release(&renewals->timer);
	free(renewals);
}
