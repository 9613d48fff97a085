#include "keystore/fleet/watch.h"

#include <sys/param.h>

#include "base/events.h"
#include "keystore/custody/unlock.h"
#include "keystore/fleet/machines.h"
#include "keystore/tasks.h"

#define BEAT_MAX (10 * SECOND)
#define RETRY (SECOND / 2)
/* Covers a beat and a call that times out, so that a task is dead before it is given up. */
#define LEASE_MARGIN(limit) MIN(limit, 40 * SECOND)

struct fleet_watch {
	struct store *store;
	char *task;
	fleet_stop *stop;
	void *context;
	struct sql_listener listener;
	struct event *beat;
	struct event *socket;
	int64_t offline_limit;
	int64_t last_contact;
};

static void beat_in(struct fleet_watch *watch, int64_t delay)
{
	struct timeval timeout = timeval_of(delay);

	evtimer_add(watch->beat, &timeout);
}

static int64_t beat_interval(const struct fleet_watch *watch)
{
	return MIN(watch->offline_limit / 4, BEAT_MAX);
}

static int renew(struct fleet_watch *watch, struct error *err)
{
	int64_t limit = watch->offline_limit, asked = clock_monotonic();

	TRY(fleet_renew_lease(watch->store, watch->task, limit + LEASE_MARGIN(limit), err));
	watch->last_contact = asked;
	return 0;
}

static int check_in(struct fleet_watch *watch, const char **verdict, struct error *err)
{
	AUTO(arena) arena = {0};
	struct task task;

	/* A change of the master key locks the store. */
	if (!store_master_key(watch->store))
		TRY(unlock_by_slot(watch->store, false, err));
	TRY(task_get(watch->store, watch->task, &arena, &task, err));
	*verdict = task.revoked ? "revoked" : task.ended ? "lost" : NULL;
	return *verdict ? 0 : renew(watch, err);
}

static void on_beat(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct fleet_watch *watch = context;
	const char *verdict = NULL;
	struct error err;

	/* First, so that a notification during the check brings the next one forward. */
	beat_in(watch, beat_interval(watch));
	if (check_in(watch, &verdict, &err) < 0) {
		beat_in(watch, RETRY);
		if (clock_monotonic() - watch->last_contact >= watch->offline_limit)
			verdict = "unreachable";
	}
	if (verdict)
		watch->stop(watch->context, verdict);
}

static void on_notified(void *context)
{
	beat_in(context, 0);
}

static void on_readable(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	sql_receive(store_db(((struct fleet_watch *)context)->store));
}

static void on_moved(void *context, int socket)
{
	struct fleet_watch *watch = context;

	event_release(&watch->socket);
	if (socket >= 0)
		watch->socket =
			watch_readable(event_get_base(watch->beat), socket, on_readable, watch);
	/* A notification that came while we were not listening is gone. */
	beat_in(watch, 0);
}

void fleet_watch_free(struct fleet_watch *watch)
{
	if (!watch)
		return;
	sql_listen(store_db(watch->store), NULL, &(struct error){0});
	event_release(&watch->socket);
	event_release(&watch->beat);
	free(watch->task);
	free(watch);
}
DEFINE_CLEANUP(fleet_watch)

int fleet_watch_start(struct store *store, struct event_base *events, const char *task,
		      fleet_stop *stop, void *context, struct fleet_watch **out, struct error *err)
{
	*out = NULL;
	if (!sql_is_shared(store_db(store)))
		return 0;

	AUTO(fleet_watch) *watch = xzalloc(sizeof *watch);
	*watch = (struct fleet_watch){
		store, xstrdup(task), stop, context, {on_moved, on_notified, watch}};
	watch->beat = evtimer_new(events, on_beat, watch);
	TRY(fleet_offline_limit(&watch->offline_limit, err));
	TRY(renew(watch, err));
	TRY(sql_listen(store_db(store), &watch->listener, err));
	/* So that a fleet that only runs tasks still charges for machines that vanished. */
	TRY(fleet_reap_if_due(store, err));
	*out = TAKE(watch);
	return 0;
}
