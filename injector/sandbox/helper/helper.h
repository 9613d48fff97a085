/* The steps by which the helper becomes a sandbox's pid 1, in the order that main.c takes them. */
#pragma once

#include "injector/sandbox/layout.h"
#include "injector/sandbox/protocol.h"

/* What ORDER_BUILD asks for. */
struct blueprint {
	bool root_caller;
	bool allow_userns;
	int64_t pids;
	int64_t scratch_size; /* of the fresh directories together */
	const char *workspace;
	struct layout layout;
	struct listener *listeners;
	size_t listener_count;
	int stdio[3];
	int *owned_trees; /* one for each as_owner mount */
};

/* Needs no blueprint, so it runs while the supervisor makes one. */
int enter_namespaces(struct error *err);
int raise_loopback(struct error *err);

/* Takes hold of the host's files while the caller's rights last: a tree, or -1, for each mount. */
int open_sources(const struct blueprint *blueprint, int *trees, struct error *err);
int become_task_user(struct error *err);

/* Builds the root and moves into it. Returns the only descriptor that can write SANDBOX_SECRETS. */
int enter_root(const struct blueprint *blueprint, int *trees, struct error *err);
int open_listener(const struct listener *listener, struct error *err);
int seal_root(const struct blueprint *blueprint, struct error *err);

/* Gives up every privilege, for pid 1 and all that it starts. */
int confine(const struct blueprint *blueprint, struct error *err);

/* Runs the command, and serves the supervisor until that kills the sandbox. */
int serve(struct blueprint *blueprint, int secrets_directory, struct error *err);

/* A connection to a port on the sandbox's loopback, or -1. */
int connect_inside(uint16_t port);

/* Reads the document that came with a message. */
int read_document(int fd, struct buffer *out, struct error *err);
