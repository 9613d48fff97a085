/* Takes the event with nothing but usage out of a Chat Completions stream. */
#include "injector/meter/call.h"

/* A longer line is not that event, and passes as it comes. */
enum { HELD_LINE_MAX = 16 * 1024 };

bool meter_call_hides_usage(const struct meter_call *call)
{
	return call->demand.usage_added;
}

static bool has_no_choices(const struct buffer *line)
{
	const char *text = buffer_text(line);
	json_auto_t *event =
		starts_with(text, "data:") ? json_loads(text + strlen("data:"), 0, NULL) : NULL;

	return member(event, "usage") && !member(event, "error") &&
	       json_array_size(member(event, "choices")) == 0;
}

static void pass_line(struct meter_call *call, struct buffer *shown)
{
	struct buffer *line = &call->line;
	bool ends_hidden_event = call->hiding && strspn(line->bytes, "\r\n") == line->len;

	call->hiding = strstr(line->bytes, "\"prompt_tokens\"") && has_no_choices(line);
	if (!call->hiding && !ends_hidden_event)
		buffer_append(shown, line->bytes, line->len);
	buffer_consume(line, line->len);
}

void meter_call_filter(struct meter_call *call, const char *bytes, size_t len, bool is_last,
		       struct buffer *shown)
{
	meter_call_read(call, bytes, len);
	for (size_t taken = 0; len > 0; bytes += taken, len -= taken) {
		const char *newline = memchr(bytes, '\n', len);

		taken = newline ? (size_t)(newline - bytes) + 1 : len;
		buffer_append(&call->line, bytes, taken);
		if (newline || call->line.len > HELD_LINE_MAX)
			pass_line(call, shown);
	}
	if (is_last && call->line.len > 0)
		pass_line(call, shown);
}
