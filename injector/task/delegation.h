/* Handing a sub-task to a supervisor process of its own, which dies with this one. */
#pragma once

#include "injector/task/letter.h"
#include "keystore/tasks.h"

/* The descriptor on which that process hears from its parent's supervisor. */
enum { DELEGATION_CHANNEL = 3 };

/* What a sub-task's supervisor knows of the parent. None of it comes from the parent task. */
struct delegation {
	const char *task;
	const char *agent;
	const char *program;  /* the sub-task's, for the record: the parent's secrets are masked */
	struct policy policy; /* all that it was given */
	struct strings view;  /* see sandbox_view() */
	struct amount expires;
	struct secret *master_key;
};

struct supervisor;

/* order is the task's letter. Its paths are followed as the task would follow them. */
int delegation_start(struct supervisor *supervisor, const struct letter *order, pid_t *pid,
		     int *channel, struct error *err);

int delegation_read(const struct letter *letter, struct arena *arena, struct delegation *out,
		    struct error *err);
void delegation_cleanup(struct delegation *delegation);

/* Within a transaction: refuses a sub-task that would make its tree too deep or too large. */
int delegation_check_tree(struct store *store, const struct delegation *parent, struct error *err);

/* Within a transaction: refuses a secret that has the name of the parent's, but is a newer one. */
int delegation_check_grants(struct store *store, const struct delegation *parent,
			    const struct grant *grants, size_t count, struct error *err);
