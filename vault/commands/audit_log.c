#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "keystore/custody/unlock.h"
#include "vault/listing.h"
#include "vault/support/audit_options.h"

enum { FOLLOW_INTERVAL_MICROSECONDS = 200000 };

struct options {
	struct audit_options filter;
	struct amount last;
	bool follow;
};

static const struct option_spec log_options[] = {
	{"last", OPTION_COUNT, offsetof(struct options, last), "N", "Only the newest N"},
	{"follow", OPTION_FLAG, offsetof(struct options, follow), NULL, "Keep showing new events"},
	{0},
};

/* Text is quoted unless it is one plain word, so that it cannot pose as a further field. */
static void append_field(struct buffer *line, const char *key, const json_t *value)
{
	const char *text = json_string_value(value);
	bool is_container = json_is_array(value) || json_is_object(value);

	if (json_is_null(value) ||
	    (is_container && !json_array_size(value) && !json_object_size(value)))
		return;
	buffer_printf(line, " %s=", key);
	if (text && *text && !strpbrk(text, " \"="))
		buffer_append_text(line, text);
	else if (json_is_real(value) && ends_with(key, "_usd"))
		buffer_append_text(
			line, format_money((int64_t)(json_real_value(value) * DOLLAR + 0.5)).text);
	else
		json_append(line, value);
}

static void print_line(const struct audit_entry *entry, bool colour)
{
	const struct audit_record *record = &entry->record;
	json_auto_t *detail = audit_detail(record);
	AUTO(buffer) line = {0};
	AUTO(buffer) escaped = {0};
	const char *key = NULL;
	json_t *value = NULL;

	buffer_printf(&line, "%s%6" PRId64 "  %s  %-16s  %-8s  %-12s ",
		      entry->sound ? "" : "ALTERED ", record->sequence,
		      format_time(record->time).text, record->kind,
		      record->agent ? record->agent : "-", record->task ? record->task : "-");
	if (record->secret)
		buffer_printf(&line, " secret=%s", record->secret);
	json_object_foreach (detail, key, value)
		append_field(&line, key, value);
	text_escape(&escaped, line.bytes, line.len);
	if (colour && (!entry->sound || audit_is_refusal(record)))
		printf("\033[31m%s\033[0m\n", escaped.bytes);
	else
		puts(escaped.bytes);
}

static void print_json_line(const struct audit_entry *entry)
{
	AUTO(buffer) line = {0};

	audit_entry_line(entry, &line);
	fputs(line.bytes, stdout);
}

/* Up to the log's present end. Returns 1 if it printed anything. */
static int print_events(struct audit_reader *reader, bool as_json, bool *altered, struct error *err)
{
	const struct audit_entry *entry = NULL;
	bool colour = wants_colour(STDOUT_FILENO), printed = false;
	int found = 0;

	while (!ferror(stdout) && (found = audit_read(reader, &entry, err)) > 0) {
		if (!entry->record.kind)
			continue;
		if (as_json)
			print_json_line(entry);
		else
			print_line(entry, colour);
		*altered |= !entry->sound;
		printed = true;
	}
	return found < 0 ? found : printed;
}

static int run(const struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	AUTO(store) *store = NULL;
	struct audit_chain chain;
	AUTO(audit_reader) reader = {.chain = &chain};
	bool altered = false;

	TRY(audit_options_filter(&options->filter, call->agent, &reader.filter, err));
	TRY(store_open(&store, err));
	TRY(audit_chain_of(store, &chain, err));
	if (options->last.set)
		TRY(audit_seek_last(&reader, options->last.value, err));

	int printed = print_events(&reader, call->json, &altered, err);
	while (printed >= 0 && options->follow && fflush(stdout) == 0 && !ferror(stdout)) {
		usleep(FOLLOW_INTERVAL_MICROSECONDS);
		printed = print_events(&reader, call->json, &altered, err);
	}
	TRY(printed);
	if (altered)
		return fail(err, EBADMSG, "the log holds altered events; run `vault audit verify`");
	if (!printed && !call->json)
		puts("No events match.");
	return 0;
}

const struct command command_audit_log = {
	.name = "audit log",
	.summary = "Show what happened, oldest first",
	.details = "With --json each event is one line of JSON. Times are UTC.",
	.example = "vault audit log --refused --since 1h",
	.takes_agent = true,
	.takes_json = true,
	.groups = {{audit_filter_options, offsetof(struct options, filter)}, {log_options, 0}},
	.options_size = sizeof(struct options),
	.run = run,
};
