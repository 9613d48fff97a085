#include "injector/broker/rules/refusal.h"

#include <fnmatch.h>

#include "base/text.h"

/* The message as it may stand in a head. */
static const char *printable(const char *message, struct arena *arena)
{
	char *copy = arena_strdup(arena, message);

	for (char *at = copy; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	return copy;
}

static bool header_holds(const struct http_head *head, const char *name, const char *pattern)
{
	return head && fnmatch(pattern, http_header(head, name) ?: "", 0) == 0;
}

/*
 * pip passes over an index that refuses it without a word, and says that the package does not
 * exist. It also passes over a page of an unknown type, but then it prints the type.
 */
static bool is_pip_at_index(const struct http_head *head)
{
	return header_holds(head, "user-agent", "pip/*") &&
	       header_holds(head, "accept", "*text/html*");
}

static bool may_pass_later(const struct objection *objection)
{
	return objection->status == HTTP_STATUS_TOO_MANY_REQUESTS ||
	       objection->status >= HTTP_STATUS_INTERNAL_SERVER_ERROR;
}

void refusal_put(struct buffer *out, const struct objection *objection, const struct site *site,
		 const struct http_head *head, bool closes)
{
	bool for_git = header_holds(head, "user-agent", "git/*"); /* which shows only plain text */
	bool for_pip = is_pip_at_index(head) && !may_pass_later(objection);
	AUTO_FREE char *named = text_with_command_name(objection->error.message);
	AUTO(arena) arena = {0};
	const char *message = arena_printf(&arena, "vault: %s", named);
	const char *line = printable(message, &arena);
	AUTO(buffer) body = {0};

	if (for_git)
		buffer_printf(&body, "%s\n", message);
	else
		meter_error_body(site->meter, objection->status, message, &body);
	/* wget and urllib show nothing of a reply but this line. */
	buffer_printf(out, "HTTP/1.1 %d %s\r\n", for_pip ? HTTP_STATUS_OK : objection->status,
		      line);
	http_put_header(out, "Content-Type",
			for_pip   ? line
			: for_git ? "text/plain"
				  : "application/json");
	http_put_header(out, "x-should-retry", may_pass_later(objection) ? "true" : "false");
	if (closes)
		http_put_header(out, "Connection", "close");
	http_put_framing(out, (int64_t)body.len);
	if (!head || !equal(head->method, "HEAD"))
		buffer_append(out, body.bytes, body.len);
}
