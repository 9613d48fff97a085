#include "injector/broker/rules/refusal.h"

/* pip, wget and urllib show nothing of a reply but this line. */
static void put_status_line(struct buffer *out, int status, const char *message)
{
	buffer_printf(out, "HTTP/1.1 %d ", status);
	for (const char *at = message; *at; at++)
		buffer_append(out, *at >= ' ' && *at <= '~' ? at : "?", 1);
	buffer_append_text(out, "\r\n");
}

static bool may_pass_later(const struct objection *objection)
{
	return objection->status == HTTP_STATUS_TOO_MANY_REQUESTS ||
	       objection->status >= HTTP_STATUS_INTERNAL_SERVER_ERROR;
}

void refusal_put(struct buffer *out, const struct objection *objection, const struct site *site,
		 const struct http_head *head, bool closes)
{
	const char *agent = head ? http_header(head, "user-agent") : NULL;
	bool for_git = agent && starts_with(agent, "git/"); /* which shows only plain text */
	AUTO_FREE char *message = xasprintf("vault: %s", objection->error.message);
	AUTO(buffer) body = {0};

	if (for_git)
		buffer_printf(&body, "%s\n", message);
	else
		meter_error_body(site->meter, objection->status, message, &body);
	put_status_line(out, objection->status, message);
	http_put_header(out, "Content-Type", for_git ? "text/plain" : "application/json");
	http_put_header(out, "x-should-retry", may_pass_later(objection) ? "true" : "false");
	if (closes)
		http_put_header(out, "Connection", "close");
	http_put_framing(out, (int64_t)body.len);
	if (!head || !equal(head->method, "HEAD"))
		buffer_append(out, body.bytes, body.len);
}
