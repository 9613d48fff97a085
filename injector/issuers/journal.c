#include "injector/issuers/journal.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/process.h"
#include "keystore/notes.h"

enum { TURN_POLL_MICROSECONDS = 20000 };

const char *journal_label(struct arena *arena, const struct entry *entry, const char *subject)
{
	return arena_printf(arena, ENTRY_NOTES "%s/%s", entry->id, subject);
}

int journal_get(struct store *store, const char *label, json_t **out, struct error *err)
{
	AUTO(secret) *note = NULL;

	*out = NULL;
	TRY(note_get(store, NULL, label, &note, err));
	return note ? json_parse(note->bytes, note->len, out, err) : 0;
}

int journal_put(struct store *store, const char *label, const json_t *record, struct error *err)
{
	AUTO(buffer) text = {0};

	if (record)
		json_append(&text, record);
	TRY(store_begin(store, SQL_WRITE_SYNCED, err));
	return store_end(store, note_put(store, NULL, label, text.bytes, text.len, err), err);
}

/* Names the set of processes whose ids mean what ours do. */
static json_t *process_space(void)
{
	struct utsname system = {0};
	struct stat namespace = {0};

	uname(&system);
	stat("/proc/self/ns/pid", &namespace);
	return json_pack("[o, I]", json_text(system.nodename), (json_int_t) namespace.st_ino);
}

static bool is_held(struct store *store, const json_t *holder, const json_t *space)
{
	if (json_integer_value(json_object_get(holder, "until")) <= sql_now(store_db(store)))
		return false;
	if (!json_equal(json_object_get(holder, "space"), space))
		return true;
	AUTO_FD process = process_open((struct process_id){
		.pid = (pid_t)json_integer_value(json_object_get(holder, "pid")),
		.started = json_integer_value(json_object_get(holder, "started"))});
	return process != -ESRCH;
}

/* Returns 1 if it got the turn. */
static int try_turn(struct store *store, const char *label, int64_t length, struct error *err)
{
	json_auto_t *holder = NULL, *space = process_space();
	struct process_id self = {0};

	TRY(process_identify(getpid(), &self, err));
	TRY(journal_get(store, label, &holder, err));
	if (is_held(store, holder, space))
		return 0;
	json_auto_t *claim = json_pack("{s:O, s:i, s:I, s:I}", "space", space, "pid", self.pid,
				       "started", (json_int_t)self.started, "until",
				       (json_int_t)sql_now(store_db(store)) + length);
	TRY(journal_put(store, label, claim, err));
	return 1;
}

int turn_take(struct store *store, const struct entry *entry, int64_t patience, int64_t length,
	      struct arena *arena, struct turn *out, struct error *err)
{
	const char *label = journal_label(arena, entry, "turn");

	for (int64_t deadline = clock_monotonic() + patience;; usleep(TURN_POLL_MICROSECONDS)) {
		TRY(store_begin(store, SQL_WRITE_SYNCED, err));
		int taken = store_end(store, try_turn(store, label, length, err), err);
		TRY(taken);
		if (taken) {
			*out = (struct turn){store, label};
			return 0;
		}
		if (clock_monotonic() >= deadline)
			return fail(err, EBUSY,
				    "another vault is at work on %s; try again after it",
				    entry->name);
	}
}

void turn_cleanup(struct turn *turn)
{
	struct error unused;

	if (turn->store)
		journal_put(turn->store, turn->label, NULL, &unused);
}
