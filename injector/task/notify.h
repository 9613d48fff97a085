/* Telling the owner, on the desktop, that a request waits. */
#pragma once

/* Does nothing where there is no notify-send, or within seconds of the last call. Never waits. */
void notify_owner(const char *agent, const char *host, const char *approval);
