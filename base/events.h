/* Small conveniences for libevent. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

#include "base/cleanup.h"
#include "base/units.h"

/* A loop that can also watch regular files, and is cheap to make. */
static inline struct event_base *events_new(void)
{
	struct event_config *config = event_config_new();

	event_config_avoid_method(config, "epoll");
	event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NOLOCK |
					      EVENT_BASE_FLAG_PRECISE_TIMER);
	struct event_base *events = event_base_new_with_config(config);
	event_config_free(config);
	return events;
}

/* Calls back whenever fd is readable, until the event is released. */
static inline struct event *watch_readable(struct event_base *events, int fd,
					   event_callback_fn callback, void *context)
{
	struct event *event = event_new(events, fd, EV_READ | EV_PERSIST, callback, context);

	event_add(event, NULL);
	return event;
}

/* Frees *event unless it is NULL, and leaves it NULL. */
static inline void event_release(struct event **event)
{
	if (*event)
		event_free(TAKE(*event));
}

static inline struct timeval timeval_of(int64_t duration)
{
	return (struct timeval){duration / SECOND, duration % SECOND * 1000};
}

static inline void raise_flag(evutil_socket_t fd UNUSED, short what UNUSED, void *flag)
{
	*(bool *)flag = true;
}

/* Runs the loop until *open is zero, the time is up or a callback breaks the loop. */
static inline void events_drain(struct event_base *events, const size_t *open, int64_t timeout)
{
	const struct timeval wait = timeval_of(timeout);
	bool passed = false;

	if (*open == 0)
		return;
	struct event *deadline = evtimer_new(events, raise_flag, &passed);
	evtimer_add(deadline, &wait);
	while (*open > 0 && !passed && event_base_loop(events, EVLOOP_ONCE) == 0 &&
	       !event_base_got_break(events))
		continue;
	event_free(deadline);
}
