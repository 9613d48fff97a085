/*
 * The supervisor's hold on a sandbox. The steps are spawn, build and run, so that the kernel's
 * work overlaps the store's, and nothing secret enters before the last. A failure names the
 * layer and the fix. The sandbox dies with this process.
 */
#pragma once

#include <event2/event.h>

#include "base/process.h"
#include "base/secret.h"
#include "injector/sandbox/listener.h"
#include "keystore/terms/policy.h"

/* A read-only file that is made inside. It holds no secret. One that /etc lacks is left out. */
struct sandbox_file {
	const char *path; /* under SANDBOX_RUN, or one under /etc that it stands in for */
	const void *bytes;
	size_t len;
};

struct sandbox_plan {
	/* Gives read, write, publish, allow_userns, cpu, memory and pids. */
	const struct policy *policy;
	const char *workspace; /* its real path; the command starts there */
	const char *program;   /* argv[0], so that its toolchain is visible */
	const char *state;     /* a private host directory for what must outlast a crash */
	const char *kept_home; /* a host directory, or NULL for a fresh home */
	/* Paths relative to the home, written where nothing is there yet. These are writable. */
	const struct sandbox_file *home_files;
	size_t home_file_count;
	struct strings hidden; /* host paths that must not show, by any name */
	const struct sandbox_file *files;
	size_t file_count;
	const struct listener *listeners;
	size_t listener_count;
	const int *stdio; /* three; a terminal among them becomes the controlling one */
	/* For a sub-task, its parent's sandbox_view(): it gets no path that the parent lacks. */
	struct strings parent_view;
};

/* Shown as the file SANDBOX_SECRETS/NAME, which leads to a sealed memfd held inside. */
struct sandbox_memfd {
	const char *name;
	int fd;
};

struct sandbox_command {
	const char *const *argv;
	/* Adds to, and overrides, what the sandbox sets itself: HOME, USER, PATH, TMPDIR... */
	const struct strings *environment;
	const struct sandbox_memfd *memfds;
	size_t memfd_count;
};

struct sandbox_outcome {
	int status;         /* as a shell reports it: 126, 127 and 128 + signal included */
	const char *reason; /* "exit", "killed" (pid 1 was), "cpu", "memory" or "guard" */
	const char *notice; /* one line for the user, or NULL */
};

struct sandbox_handlers {
	void *context;
	void (*stopped)(void *context);
	/* Every process of the task is gone. */
	void (*ended)(void *context, const struct sandbox_outcome *outcome);
};

struct sandbox;

/* Refuses a home directory, or one above it, unless policy->write names it. Paths are real. */
int sandbox_check_workspace(const char *workspace, const struct policy *policy, struct error *err);

int sandbox_spawn(struct sandbox **out, struct error *err);

/* The plan outlives the sandbox. May return before the work is done; sandbox_ready() waits. */
int sandbox_build(struct sandbox *sandbox, const struct sandbox_plan *plan, struct error *err);
int sandbox_ready(struct sandbox *sandbox, struct error *err);

/* After sandbox_build(). Killing this process ends the whole sandbox. */
struct process_id sandbox_init_process(const struct sandbox *sandbox);
/* After sandbox_ready(): non-blocking, in the plan's order, and owned by the sandbox. */
const int *sandbox_listener_fds(const struct sandbox *sandbox);

/* Starts the command, and watches limits, published ports and the workspace from the loop. */
int sandbox_run(struct sandbox *sandbox, const struct sandbox_command *command,
		struct event_base *events, const struct sandbox_handlers *handlers,
		struct error *err);

/*
 * After sandbox_ready(): follows an absolute path as the task would, to its real path on the host.
 * Fails with EPERM if that is hidden, the sandbox's own, or read-only where writing is wanted.
 */
int sandbox_resolve(const struct sandbox *sandbox, const char *path, bool writing,
		    struct arena *arena, const char **out, struct error *err);
/* After sandbox_build(): what the task may read and write, for a sub-task's plan. */
struct strings sandbox_view(const struct sandbox *sandbox, struct arena *arena);

/* To the command, or to its whole foreground job. SIGSTOP and SIGCONT reach every process. */
void sandbox_signal(struct sandbox *sandbox, int number, bool whole_job);
/* Kills everything inside; ended() follows. */
void sandbox_kill(struct sandbox *sandbox);
/* After ended(): lets the replies that are on their way through published ports arrive. */
void sandbox_drain(struct sandbox *sandbox, int64_t timeout);

/* Kills what is left, waits, tidies the workspace, and tells the user what was undone there. */
void sandbox_free(struct sandbox *sandbox);
DEFINE_CLEANUP(sandbox)
