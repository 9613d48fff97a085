/* The ways in which `vault rotate` replaces one secret's value, and what it then reports. */
#pragma once

#include "keystore/entries.h"

#define BY_PROVIDER "provider"
#define BY_RANDOM "random"

struct replacement {
	struct store *store;
	struct arena *arena;
	const char *agent;
	struct entry entry;
	struct amount grace; /* between the switch and the old key's revocation */
};

/* With a value from a hidden prompt or standard input. */
int replace_by_hand(struct replacement *replacement, struct error *err);
/* how is BY_PROVIDER, BY_RANDOM or a command; see shell.h for what stored means. */
int replace_with(struct replacement *replacement, const char *how, bool stored, struct error *err);
int replace_by_previous(struct replacement *replacement, struct error *err);
/* Ends a withholding, and changes nothing else. */
int replace_by_same(struct replacement *replacement, struct error *err);
