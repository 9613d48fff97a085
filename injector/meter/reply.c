#include "injector/meter/reply.h"

#include <ctype.h>

enum { CAPTURE_MAX = 256 * 1024 };

void reply_cleanup(struct reply *reply)
{
	for (size_t i = 0; i < REPLY_WATCHES_MAX; i++)
		buffer_cleanup(&reply->latest[i]);
	buffer_cleanup(&reply->capture);
}

static void capture_bytes(struct reply *reply, const char *bytes, size_t len)
{
	/* What is cut off here no longer parses, which makes the charge an estimate. */
	if (reply->capturing && reply->capture.len < CAPTURE_MAX)
		buffer_append(&reply->capture, bytes, len);
}

static void end_capture(struct reply *reply)
{
	const struct watch *watch = TAKE(reply->capturing);
	const char *value = buffer_text(&reply->capture);
	size_t index = (size_t)(watch - reply->watches);

	if (equal(value, "null") || (watch->counted && !equal(value, watch->counted)))
		return;
	struct buffer previous = reply->latest[index];
	reply->latest[index] = reply->capture;
	reply->capture = previous;
	reply->counts[index]++;
}

/* The last string was a key. A path that does not fit is left full, and so matches nothing. */
static void begin_member(struct reply *reply)
{
	size_t len = reply->path_len_at[reply->depth];

	reply->path_len = REPLY_PATH_MAX;
	if (len + 1 + reply->text_len >= REPLY_PATH_MAX)
		return;
	if (len > 0)
		reply->path[len++] = '.';
	memcpy(reply->path + len, reply->text, reply->text_len);
	reply->path_len = len + reply->text_len;
	reply->path[reply->path_len] = '\0';

	for (const struct watch *watch = reply->watches; watch->path; watch++) {
		if (*watch->path == *reply->path && equal(watch->path, reply->path)) {
			reply->capturing = watch;
			reply->capture_depth = reply->depth;
			buffer_consume(&reply->capture, reply->capture.len);
		}
	}
}

static void read_structure(struct reply *reply, char byte)
{
	bool closes = byte == '}' || byte == ']';

	if (reply->capturing && reply->depth == reply->capture_depth && (closes || byte == ','))
		end_capture(reply);
	if (reply->capturing && !isspace((unsigned char)byte))
		capture_bytes(reply, &byte, 1);

	if (byte == '"') {
		reply->in_string = true;
		reply->text_len = 0;
	} else if (byte == '{' || byte == '[') {
		if (++reply->depth <= REPLY_DEPTH_MAX)
			reply->path_len_at[reply->depth] = reply->path_len;
	} else if (closes && reply->depth > 0) {
		if (reply->depth <= REPLY_DEPTH_MAX)
			reply->path_len = reply->path_len_at[reply->depth];
		reply->depth--;
	} else if (byte == ':' && !reply->capturing && reply->depth > 0 &&
		   reply->depth <= REPLY_DEPTH_MAX) {
		begin_member(reply);
	}
}

/* Reads to the end of the string or of the bytes, and returns where it stopped. */
static const char *read_string(struct reply *reply, const char *start, const char *end)
{
	const char *at = start;
	bool escaped = reply->escaped;

	for (; at < end && (escaped || *at != '"'); at++)
		escaped = !escaped && *at == '\\';
	reply->escaped = escaped;

	size_t len = (size_t)(at - start), room = REPLY_PATH_MAX - reply->text_len;
	size_t kept = len < room ? len : room;
	memcpy(reply->text + reply->text_len, start, kept);
	reply->text_len += kept;

	reply->in_string = at == end;
	capture_bytes(reply, start, len + !reply->in_string);
	return at + !reply->in_string;
}

static void read_json(struct reply *reply, const char *at, const char *end)
{
	while (at < end) {
		if (reply->in_string)
			at = read_string(reply, at, end);
		else
			read_structure(reply, *at++);
	}
}

/* Each data line is a document of its own. Of an event's fields, only "data" begins with a d. */
static void read_events(struct reply *reply, const char *at, const char *end)
{
	while (at < end) {
		const char *newline = memchr(at, '\n', (size_t)(end - at));

		if (!reply->within_line) {
			reply->ignoring_line = *at != 'd';
			reply->in_string = reply->escaped = false;
			reply->depth = reply->path_len = 0;
			reply->capturing = NULL;
		}
		if (!reply->ignoring_line)
			read_json(reply, at, newline ? newline : end);
		reply->within_line = !newline;
		at = newline ? newline + 1 : end;
	}
}

void reply_read(struct reply *reply, const char *bytes, size_t len)
{
	const char *at = bytes, *end = bytes + len;

	if (reply->form == REPLY_UNSEEN) {
		/* White space or a byte order mark may come first. */
		while (at < end && !isgraph((unsigned char)*at))
			at++;
		if (at == end)
			return;
		reply->form = *at == '{' ? REPLY_OBJECT : *at == '[' ? REPLY_ARRAY : REPLY_EVENTS;
	}
	if (reply->form == REPLY_EVENTS)
		read_events(reply, at, end);
	else
		read_json(reply, at, end);
}

/* One past the last watch if the path is not watched; nothing is ever kept there. */
static size_t watch_index(const struct reply *reply, const char *path)
{
	size_t index = 0;

	while (reply->watches[index].path && !equal(reply->watches[index].path, path))
		index++;
	return index;
}

json_t *reply_value(const struct reply *reply, const char *path)
{
	const struct buffer *text = &reply->latest[watch_index(reply, path)];

	return text->len ? json_loadb(text->bytes, text->len, JSON_DECODE_ANY, NULL) : NULL;
}

int64_t reply_count(const struct reply *reply, const char *path)
{
	return reply->counts[watch_index(reply, path)];
}
