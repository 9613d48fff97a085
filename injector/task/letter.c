#include "injector/task/letter.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/io.h"
#include "injector/sandbox/hurry.h"

#define NULL_DEVICE makedev(1, 3)

static int malformed(struct error *err)
{
	return fail(err, EPROTO, "the message to or from the supervisor is malformed");
}

void letter_cleanup(struct letter *letter)
{
	IN_A_HURRY;

	buffer_cleanup(&letter->fields);
	descriptors_cleanup(&letter->descriptors);
}

int letter_send(int channel, const struct letter *letter, struct error *err)
{
	struct descriptors all = letter->descriptors;
	AUTO(buffer) kind = {0};

	if (letter->fields.len > LETTER_MAX || all.count == CHANNEL_FDS_MAX)
		return fail(err, E2BIG, "the command and its environment are over 8 MiB");
	AUTO_FD fields =
		sealed_memfd("vault-letter", letter->fields.bytes, letter->fields.len, err);
	TRY(fields);
	all.fds[all.count++] = fields;
	wire_put_number(&kind, letter->kind);
	return channel_send(channel, &kind, all.fds, all.count, err);
}

int letter_receive(int channel, struct letter *letter, struct error *err)
{
	IN_A_HURRY;
	AUTO(buffer) message = {0};

	letter_cleanup(letter);
	TRY(channel_receive(channel, &message, &letter->descriptors, err));
	struct wire in = wire_of(message.bytes, message.len);
	int64_t kind = wire_number(&in);
	if (!wire_ended(&in) || kind < 0 || kind > LETTER_DELEGATION || !letter->descriptors.count)
		return malformed(err);
	letter->kind = (enum letter_kind)kind;

	AUTO_FD fields = letter->descriptors.fds[--letter->descriptors.count];
	int seals = fcntl(fields, F_GET_SEALS);
	if (seals < 0 || !(seals & F_SEAL_WRITE) ||
	    read_all(fields, LETTER_MAX, &letter->fields) < 0)
		return malformed(err);
	return 0;
}

static void wire_put_json(struct buffer *out, const json_t *value)
{
	AUTO(buffer) text = {0};

	json_append(&text, value);
	wire_put_bytes(out, text.bytes, text.len);
}

static int wire_json(struct wire *in, json_t **out, struct error *err)
{
	size_t len = 0;
	const void *text = wire_bytes(in, &len);

	return json_parse(text, len, out, err);
}

int letter_send_report(int channel, const json_t *report, struct error *err)
{
	AUTO(letter) letter = {.kind = LETTER_REPORT};

	wire_put_json(&letter.fields, report);
	return letter_send(channel, &letter, err);
}

int letter_take_report(const struct letter *letter, json_t **out, struct error *err)
{
	struct wire in = letter_fields(letter);
	return letter->kind == LETTER_REPORT ? wire_json(&in, out, err) : malformed(err);
}

void wire_put_policy(struct buffer *out, const struct policy *policy)
{
	json_auto_t *object = options_to_json(policy_options, policy);
	wire_put_json(out, object);
}

int wire_policy(struct wire *in, struct arena *arena, struct policy *out, struct error *err)
{
	json_auto_t *object = NULL;

	TRY(wire_json(in, &object, err));
	return options_from_json(policy_options, out, object, arena, err);
}

void order_write(struct buffer *out, const struct task_request *request, const char *directory)
{
	struct strings environment = {.items = (const char **)request->environment};

	while (environment.items[environment.count])
		environment.count++;
	wire_put_text(out, directory);
	wire_put_text(out, request->agent);
	wire_put_strings(out, &request->argv);
	wire_put_strings(out, &environment);
	wire_put_number(out, request->may_only_narrow);
	wire_put_number(out, request->is_captured);
	wire_put_policy(out, &request->options);
}

/* Anything else could be a file, which a supervisor would use with rights that the task lacks. */
static bool is_plain_stream(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || isatty(fd) ||
		(S_ISCHR(status.st_mode) && status.st_rdev == NULL_DEVICE));
}

int order_read(const struct letter *letter, struct arena *arena, struct task_request *request,
	       const char **directory, struct error *err)
{
	struct wire in = letter_fields(letter);

	*directory = arena_strdup(arena, wire_text(&in));
	*request = (struct task_request){.agent = arena_strdup(arena, wire_optional_text(&in))};
	request->argv = wire_strings(&in, arena);
	struct strings environment = wire_strings(&in, arena);
	request->environment = environment.items ? environment.items : strings_none().items;
	request->may_only_narrow = wire_number(&in);
	request->is_captured = wire_number(&in);
	TRY(wire_policy(&in, arena, &request->options, err));
	if (letter->kind != LETTER_RUN || !wire_ended(&in) || request->argv.count == 0 ||
	    letter->descriptors.count != COUNT_OF(request->streams))
		return malformed(err);
	for (size_t i = 0; i < COUNT_OF(request->streams); i++) {
		request->streams[i] = letter->descriptors.fds[i];
		if (!is_plain_stream(request->streams[i]))
			return malformed(err);
	}
	return 0;
}
