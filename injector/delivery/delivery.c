#include "injector/delivery/delivery.h"

#include "base/io.h"

static const char *always_kept[] = {
	"TERM",
	"COLORTERM",
	"TERM_PROGRAM",
	"TERM_PROGRAM_VERSION",
	"NO_COLOR",
	"FORCE_COLOR",
	"CLICOLOR",
	"CLICOLOR_FORCE",
	"LANG",
	"LANGUAGE",
	"TZ",
	"EDITOR",
	"VISUAL",
	"PAGER",
	"CI",
	/* Not LC_*: people smuggle other things through ssh under that prefix. */
	"LC_ALL",
	"LC_COLLATE",
	"LC_CTYPE",
	"LC_MESSAGES",
	"LC_MONETARY",
	"LC_NUMERIC",
	"LC_TIME",
	NULL,
};

void delivery_cleanup(struct delivery *delivery)
{
	for (size_t i = 0; i < delivery->memfd_count; i++)
		fd_close(&delivery->memfds[i].fd);
	json_decref(delivery->variables);
	arena_cleanup(&delivery->arena);
	*delivery = (struct delivery){0};
}

static void assign(struct delivery *delivery, const char *name, size_t name_len, const char *value,
		   size_t len)
{
	if (!delivery->variables)
		delivery->variables = json_object();
	json_object_setn_new_nocheck(delivery->variables, name, name_len,
				     json_stringn_nocheck(value, len));
}

void delivery_set(struct delivery *delivery, const char *name, const char *value)
{
	assign(delivery, name, strlen(name), value, strlen(value));
}

static void set_assignment(struct delivery *delivery, const char *assignment)
{
	const char *equals = strchr(assignment, '=');

	if (equals)
		assign(delivery, assignment, (size_t)(equals - assignment), equals + 1,
		       strlen(equals + 1));
}

void delivery_set_all(struct delivery *delivery, const struct strings *assignments)
{
	FOR_EACH_STRING (assignment, assignments)
		set_assignment(delivery, assignment);
}

void delivery_keep(struct delivery *delivery, const char *const *environment,
		   const struct strings *globs)
{
	const struct strings usual = {always_kept, COUNT_OF(always_kept) - 1};

	for (; *environment; environment++) {
		const char *name =
			arena_copy(&delivery->arena, *environment, strcspn(*environment, "="));
		/* These lead to the store, so no glob takes them in by accident. */
		bool is_private = starts_with(name, "VAULT_") || starts_with(name, "PGPASS");

		if (strings_contain(&usual, name) || strings_contain(globs, name) ||
		    (!is_private && strings_match(globs, name)))
			set_assignment(delivery, *environment);
	}
}

static int give_by_memfd(struct delivery *delivery, const char *name, const void *value, size_t len,
			 struct error *err)
{
	struct arena *arena = &delivery->arena;
	int fd = sealed_memfd("vault-secret", value, len, err);

	TRY(fd);
	*ARENA_PUSH(arena, delivery->memfds, delivery->memfd_count) =
		(struct sandbox_memfd){.name = arena_strdup(arena, name), .fd = fd};
	delivery_set(delivery, arena_printf(arena, "%s_FILE", name),
		     arena_printf(arena, SANDBOX_SECRETS "/%s", name));
	return 0;
}

int delivery_give(struct delivery *delivery, const char *name, const void *value, size_t len,
		  int ways, struct error *err)
{
	if (ways & BY_MEMFD)
		TRY(give_by_memfd(delivery, name, value, len, err));
	if (!(ways & BY_ENVIRONMENT))
		return 0;
	if (memchr(value, '\0', len))
		return fail(err, EINVAL,
			    "%s holds a NUL byte, which no variable can; give it with --memfd",
			    name);
	assign(delivery, name, strlen(name), value, len);
	return 0;
}

const char *delivery_find(const struct delivery *delivery, const struct secret *value)
{
	const char *name = NULL;
	json_t *text = NULL;

	json_object_foreach (delivery->variables, name, text)
		if (memmem(json_string_value(text), json_string_length(text), value->bytes,
			   value->len))
			return name;
	return NULL;
}

struct sandbox_command delivery_command(struct delivery *delivery, const char *const *argv)
{
	struct arena *arena = &delivery->arena;
	struct strings *environment = arena_alloc(arena, 1, sizeof *environment);
	AUTO(buffer) assignment = {0};
	const char *name = NULL;
	json_t *value = NULL;

	json_object_foreach (delivery->variables, name, value) {
		buffer_consume(&assignment, assignment.len);
		buffer_printf(&assignment, "%s=%s", name, json_string_value(value));
		strings_add(arena, environment, assignment.bytes);
	}
	return (struct sandbox_command){
		.argv = argv,
		.environment = environment,
		.memfds = delivery->memfds,
		.memfd_count = delivery->memfd_count,
	};
}
