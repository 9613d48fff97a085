#include "base/sql/postgres/link.h"

#include <poll.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/strings.h"

#define CONNECT_LIMIT (5 * SECOND)
/* While the server is away, a caller spends at most this long in each RETRY_PAUSE on it. */
#define RETRY_SLICE (SECOND / 4)
#define RETRY_PAUSE (SECOND / 4)
/* Beyond the wait for the write lock, for a server that is reachable but does not answer. */
#define ANSWER_LIMIT (5 * SECOND)

#define POSTGRES_EPOCH (946684800 * SECOND)

enum { VALUES_MAX = 32 };
enum { OID_BYTEA = 17, OID_BIGINT = 20, OID_TEXT = 25, OID_TIMESTAMP = 1184 };

/* Both ends probe a silent link, so that a machine that is cut off cannot keep the write lock. */
static const char session_settings[] =
	"SELECT set_config(name, value, false) FROM (VALUES"
	" ('tcp_keepalives_idle', '2'), ('tcp_keepalives_interval', '1'),"
	" ('tcp_user_timeout', '5000'), ('jit', 'off'),"
	" ('enable_seqscan', 'off'), ('plan_cache_mode', 'force_generic_plan'),"
	" ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))"
	") AS settings (name, value)";

const char link_read_clock[] = "SELECT clock_timestamp()";

void link_close(struct link *link)
{
	if (link->ready && link->listener)
		link->listener->moved(link->listener->context, -1);
	if (link->connection)
		pq.finish(TAKE(link->connection));
	free(TAKE(link->prepared));
	link->ready = false;
	link->prepared_count = link->unanswered = 0;
}

/* For a failure that is already in *err. */
static int give_up(struct link *link, struct error *err)
{
	link->failure = *err;
	link_close(link);
	return negative(err->code);
}

static int unreachable(struct link *link, const char *why, struct error *err)
{
	why = why ? why : pq.errorMessage(link->connection);
	error_set(err, ENOTCONN, "cannot reach %s: %.*s; check the server and $VAULT_URL",
		  link->sql.name, (int)strcspn(why, "\n"), why);
	return give_up(link, err);
}

static int refused(struct link *link, const PGresult *result, struct error *err)
{
	const char *state = pq.resultErrorField(result, PG_DIAG_SQLSTATE), *name = link->sql.name;
	const char *why = pq.resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

	if (!state || starts_with(state, "08") || starts_with(state, "57P") ||
	    equal(state, "25P03"))
		return unreachable(link, why, err);
	if (equal(state, "55P03"))
		error_set(err, EBUSY, "another process has kept %s busy for %s; try again", name,
			  format_duration(link->sql.patience).text);
	else if (starts_with(state, "23"))
		error_set(err, EEXIST,
			  "%s holds a row that it should not; run `vault audit verify`", name);
	else if (starts_with(state, "42") && !equal(state, "42501"))
		error_set(err, EBADMSG,
			  "%s is damaged (%s); run `vault restore` on an empty database", name,
			  why);
	else
		error_set(err, EIO, "%s answered \"%s\"; see the server's log", name, why);
	return give_up(link, err);
}

static bool wait_for(struct link *link, short events, int64_t deadline)
{
	struct pollfd watch = {.fd = pq.socket(link->connection), .events = events};

	return TEMP_FAILURE_RETRY(poll(&watch, 1, (int)MAX(deadline - clock_monotonic(), 0))) > 0;
}

static void take_notifications(struct link *link)
{
	for (PGnotify *notification; (notification = pq.notifies(link->connection));) {
		pq.freemem(notification);
		if (link->listener)
			link->listener->notified(link->listener->context);
	}
}

void link_receive(struct link *link)
{
	/* A closing server sends its reason first, and only the next read finds the end. */
	while (link->ready && wait_for(link, POLLIN, 0))
		if (pq.consumeInput(link->connection))
			take_notifications(link);
		else
			unreachable(link, NULL, &(struct error){0});
}

static int closed(const struct link *link, struct error *err)
{
	*err = link->failure;
	return negative(err->code);
}

struct parameters {
	int count;
	Oid types[VALUES_MAX];
	const char *values[VALUES_MAX];
	int lengths[VALUES_MAX];
	int is_binary[VALUES_MAX];
	uint64_t numbers[VALUES_MAX];
};

static void encode(const struct sql_value *values, struct parameters *out)
{
	for (int i = 0; values && i < VALUES_MAX && values[i].type != SQL_END; out->count = ++i) {
		out->values[i] = values[i].bytes;
		out->is_binary[i] = values[i].type != SQL_TEXT;
		if (values[i].type == SQL_TEXT) {
			out->types[i] = OID_TEXT;
		} else if (values[i].type == SQL_BYTES) {
			out->types[i] = OID_BYTEA;
			out->values[i] = values[i].len ? values[i].bytes : "";
			out->lengths[i] = (int)values[i].len;
		} else if (values[i].type == SQL_NUMBER) {
			out->types[i] = OID_BIGINT;
			out->numbers[i] = htobe64((uint64_t)values[i].number);
			out->values[i] = (const char *)&out->numbers[i];
			out->lengths[i] = sizeof out->numbers[i];
		}
	}
}

int link_queue(struct link *link, const char *statement, const struct sql_value *values,
	       struct error *err)
{
	struct parameters given = {0};
	size_t index = 0;
	char name[24];

	if (!link->ready)
		return closed(link, err);
	encode(values, &given);
	while (index < link->prepared_count && link->prepared[index] != statement)
		index++;
	snprintf(name, sizeof name, "%zu", index);
	if (index == link->prepared_count) {
		link->prepared =
			xreallocarray(link->prepared, ++link->prepared_count, sizeof statement);
		link->prepared[index] = statement;
		if (!pq.sendPrepare(link->connection, name, statement, given.count, given.types))
			return unreachable(link, NULL, err);
	}
	if (!pq.sendQueryPrepared(link->connection, name, given.count, given.values, given.lengths,
				  given.is_binary, true))
		return unreachable(link, NULL, err);
	link->unanswered++;
	return 0;
}

/* Keeps sending meanwhile, since the server stops reading while nobody reads its answers. */
static int await_result(struct link *link, struct error *err)
{
	for (int unsent;
	     (unsent = pq.flush(link->connection)) < 0 || pq.isBusy(link->connection);) {
		if (unsent >= 0 && !wait_for(link, unsent ? POLLIN | POLLOUT : POLLIN,
					     clock_monotonic() + link->sql.patience + ANSWER_LIMIT))
			return unreachable(link, "it does not answer", err);
		if (unsent < 0 || !pq.consumeInput(link->connection))
			return unreachable(link, NULL, err);
	}
	return pq.status(link->connection) == CONNECTION_OK ? 0 : unreachable(link, NULL, err);
}

int64_t link_number(const PGresult *result, int row, int column)
{
	size_t len = (size_t)pq.getlength(result, row, column);
	uint64_t encoded = 0;

	if (len != sizeof(int64_t) && len != sizeof(int32_t))
		return len ? -1 : 0;
	memcpy(&encoded, pq.getvalue(result, row, column), len);
	return (int64_t)be64toh(encoded) >> (64 - 8 * len);
}

static void result_cleanup(PGresult **result)
{
	pq.clear(*result);
}

int link_exchange(struct link *link, PGresult **last, struct error *err)
{
	CLEANUP(result_cleanup) PGresult *kept = NULL;

	if (!link->ready)
		return closed(link, err);
	if (!pq.pipelineSync(link->connection))
		return unreachable(link, NULL, err);
	for (;;) {
		TRY(await_result(link, err));
		/* A NULL parts one statement's results from the next's. */
		CLEANUP(result_cleanup) PGresult *result = pq.getResult(link->connection);
		if (!result)
			continue;
		ExecStatusType status = pq.resultStatus(result);
		if (status == PGRES_PIPELINE_SYNC)
			break;
		if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
			return refused(link, result, err);
		if (pq.ntuples(result) == 1 && pq.ftype(result, 0) == OID_TIMESTAMP)
			link->clock_offset = POSTGRES_EPOCH + link_number(result, 0, 0) / 1000 -
					     clock_monotonic();
		pq.clear(kept);
		kept = TAKE(result);
	}
	link->unanswered = 0;
	take_notifications(link);
	if (last)
		*last = TAKE(kept);
	return 0;
}

static void ignore_notice(void *context UNUSED, const char *message UNUSED)
{
}

static void start_attempt(struct link *link)
{
	/* Those before the URL are defaults that it can replace. */
	static const char *const keys[] = {"fallback_application_name",
					   "keepalives_idle",
					   "keepalives_interval",
					   "tcp_user_timeout",
					   "dbname",
					   "client_encoding",
					   NULL};
	const char *const values[] = {"vault", "2", "1", "4000", link->url, "UTF8", NULL};

	link->connection = pq.connectStartParams(keys, values, true);
	if (!link->connection)
		out_of_memory();
	pq.setNoticeProcessor(link->connection, ignore_notice, NULL);
	link->progress = pq.status(link->connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED
								       : PGRES_POLLING_WRITING;
	link->attempt_deadline = clock_monotonic() + CONNECT_LIMIT;
}

static int start_session(struct link *link, struct error *err)
{
	if (pq.setnonblocking(link->connection, true) < 0 ||
	    !pq.enterPipelineMode(link->connection))
		return unreachable(link, NULL, err);
	link->ready = true;
	TRY(link_queue(link, session_settings, NULL, err));
	TRY(link_queue(link, link_read_clock, NULL, err));
	if (link->listener)
		TRY(link_queue(link, "LISTEN " LINK_CHANNEL, NULL, err));
	TRY(link_exchange(link, NULL, err));
	if (link->listener)
		link->listener->moved(link->listener->context, pq.socket(link->connection));
	return 0;
}

/* An attempt that is unfinished at the deadline is kept, for the next call to go on with. */
static int attempt(struct link *link, int64_t deadline, struct error *err)
{
	if (!link->connection)
		start_attempt(link);
	while (link->progress == PGRES_POLLING_READING || link->progress == PGRES_POLLING_WRITING) {
		if (!wait_for(link, link->progress == PGRES_POLLING_READING ? POLLIN : POLLOUT,
			      deadline))
			return clock_monotonic() < link->attempt_deadline
				       ? closed(link, err)
				       : unreachable(link, "it does not answer", err);
		link->progress = pq.connectPoll(link->connection);
	}
	return link->progress == PGRES_POLLING_OK ? start_session(link, err)
						  : unreachable(link, NULL, err);
}

int link_ensure(struct link *link, struct error *err)
{
	link_receive(link);
	if (link->ready)
		return 0;
	if (clock_monotonic() < link->next_attempt)
		return closed(link, err);
	int result = attempt(link, clock_monotonic() + RETRY_SLICE, err);
	link->next_attempt = result < 0 ? clock_monotonic() + RETRY_PAUSE : 0;
	return result;
}

/* libpq would quote a URL that it cannot read, or take a part of the password for the host. */
static int check_url(const char *url, struct error *err)
{
	const char *rest = strstr(url, "://");
	bool is_url = starts_with(url, "postgresql://") || starts_with(url, "postgres://");
	PQconninfoOption *options = is_url ? pq.conninfoParse(url, NULL) : NULL;

	pq.conninfoFree(options);
	if (rest)
		rest += 3 + strcspn(rest + 3, "@/");
	if (!options || !rest || (*rest && strchr(rest + 1, '@')))
		return fail(err, EINVAL,
			    "$VAULT_URL is not of the form postgresql://USER@HOST/DATABASE; "
			    "percent-encode any @, / or %% in its parts");
	return 0;
}

int link_open(struct link *link, const char *url, struct error *err)
{
	TRY(libpq_load(err));
	TRY(check_url(url, err));
	link->url = xstrdup(url);
	start_attempt(link);
	const char *database = pq.db(link->connection), *host = pq.host(link->connection);
	link->sql.name = xasprintf("database %s on %s", database ? database : "?",
				   host && *host ? host : "its server");
	return attempt(link, link->attempt_deadline, err);
}
