/*
 * admits TASKS BATCH: how many metered requests a second the store in $VAULT_DIR or $VAULT_URL
 * admits and settles, with each task doing BATCH of them to a transaction. Use a throwaway store.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/text.h"
#include "keystore/agents.h"
#include "keystore/custody/unlock.h"
#include "keystore/ledger.h"
#include "keystore/tasks.h"

#define WARM_UP (2 * SECOND)
#define DURATION (3 * SECOND)

enum { BATCH_MAX = 64 };

struct load {
	int64_t batch;
	int64_t start;
	_Atomic int64_t *completed; /* shared by all tasks */
};

static int admit_all(struct store *store, const char *task, int64_t count,
		     struct decision *decisions, struct error *err)
{
	static const struct admission admission = {
		{.host = "api.example.com", .method = "POST", .path = "/v1/messages"},
		"model",
		2,
		2};

	for (int64_t i = 0; i < count; i++) {
		TRY(ledger_admit(store, task, &admission, &decisions[i], err));
		if (decisions[i].verdict != VERDICT_ADMITTED)
			return fail(err, EPERM, "a request was refused; use a fresh store");
	}
	return 0;
}

static int settle_all(struct store *store, const char *task, int64_t count,
		      const struct decision *decisions, struct error *err)
{
	for (int64_t i = 0; i < count; i++)
		TRY(ledger_settle(store, task, &(struct settlement){decisions[i].reservation, 1},
				  err));
	return 0;
}

static int run_task(const struct load *load, struct error *err)
{
	struct decision decisions[BATCH_MAX] = {0};
	AUTO(store) *store = NULL;
	char id[TASK_ID_SIZE];

	random_hex(id, sizeof id);
	TRY(store_open(&store, err));
	TRY(task_begin(store,
		       &(struct task){id, DEFAULT_AGENT, .program = "admits", .workspace = "/",
				      .cap = DOLLAR},
		       &(struct policy){0}, err));
	for (int64_t now = 0; now < load->start + DURATION;) {
		TRY(store_begin(store, SQL_WRITE, err));
		TRY(store_end(store, admit_all(store, id, load->batch, decisions, err), err));
		TRY(store_begin(store, SQL_WRITE, err));
		TRY(store_end(store, settle_all(store, id, load->batch, decisions, err), err));
		now = clock_monotonic();
		if (now >= load->start && now < load->start + DURATION)
			*load->completed += load->batch;
	}
	return task_end(store, id, "exit", 0, err);
}

static int measure(int64_t tasks, int64_t batch, struct error *err)
{
	const struct load load = {batch, clock_monotonic() + WARM_UP,
				  mmap(NULL, sizeof *load.completed, PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
	int status = 0, failures = 0;

	if (load.completed == MAP_FAILED)
		out_of_memory();
	for (int64_t i = 0; i < tasks; i++) {
		pid_t pid = fork();
		if (pid == 0)
			return run_task(&load, err);
		failures += pid < 0;
	}
	while (wait(&status) > 0)
		failures += status != 0;
	if (failures)
		return fail(err, ECHILD, "%d tasks failed", failures);
	printf("%lld requests a second\n", (long long)(*load.completed * SECOND / DURATION));
	return 0;
}

int main(int argc, char **argv)
{
	int64_t tasks = 0, batch = 0;
	struct error err;

	if (argc != 3 || parse_count(argv[1], &tasks, &err) < 0 ||
	    parse_count(argv[2], &batch, &err) < 0 || batch > BATCH_MAX) {
		notice("usage: admits TASKS BATCH, with a batch of at most %d", BATCH_MAX);
		return EXIT_FAILURE;
	}
	int result = secret_protect_process(&err);
	if (result >= 0) {
		json_setup();
		result = measure(tasks, batch, &err);
	}
	if (result < 0)
		notice("%s", err.message);
	return result < 0;
}
