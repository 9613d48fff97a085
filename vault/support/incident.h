/* One revocation: the tasks that it covers, what became of them, and what they were given. */
#pragma once

#include "keystore/entries.h"
#include "keystore/tasks.h"
#include "vault/support/subject.h"

enum fate {
	FATE_ENDED_BEFORE,
	FATE_UNCONFIRMED, /* it was running, and is not yet known to be dead */
	FATE_KILLED,
};

struct covered_task {
	struct task task;
	enum fate fate;
};

/* In rising order of concern. */
enum exposure {
	EXPOSURE_BROKERED,   /* the tasks only had tokens for it */
	EXPOSURE_SUPERSEDED, /* they had a value that the store no longer uses */
	EXPOSURE_RAW,        /* they had the current value, which is now withheld */
};

struct covered_secret {
	const char *agent; /* a holder */
	const char *name;
	const char *entry_id;
	int64_t raw_version; /* the newest that was delivered raw, or 0 */
	enum exposure exposure;
};

/* Set store, arena and subject, and zero the rest. */
struct incident {
	struct store *store;
	struct arena *arena;
	struct subject subject;

	struct strings killed_early; /* ids */
	struct covered_task *tasks;
	size_t task_count;
	struct covered_secret *secrets;
	size_t secret_count;
};

/*
 * Kills what the store's unauthenticated rows say is covered. It is for when the revocation
 * cannot be recorded at once: it needs neither a key nor the write lock.
 */
int incident_kill_early(struct incident *incident, struct error *err);

/*
 * In one transaction: kills this machine's covered tasks, records the revocation, and withholds
 * what was exposed. Fails with EBUSY, having done nothing, if the write lock is not to be had.
 */
int incident_revoke(struct incident *incident, struct error *err);

/* Whether the secret's current value needs replacing: it was exposed, or is itself revoked. */
bool incident_condemns(const struct incident *incident, const struct covered_secret *secret);

/* Waits a few seconds at most for the tasks to die, here and on other machines. */
void incident_await(struct incident *incident);

/* Prints the report. Fails after it if some task is not known to be dead. */
int incident_report(const struct incident *incident, bool as_json, struct error *err);
