/* Keeps a task from planting what the host will later run. Best effort: a Makefile runs too. */
#pragma once

#include "injector/sandbox/view.h"

struct guard;

/*
 * First undoes what any crashed task left. Then adds the workspace's protections to the view, and
 * keeps a record in plan->state until guard_free().
 */
int guard_open(struct view *view, struct guard **out, struct error *err);

/* While the task runs. If it fails, the task must end. */
int guard_check(struct guard *guard, struct error *err);

/* Once the task is dead: undoes the rest, and tells the user. */
void guard_free(struct guard *guard);
