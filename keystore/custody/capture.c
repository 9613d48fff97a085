#include "keystore/custody/capture.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/process.h"
#include "base/units.h"

enum { CHILDREN_LISTING_MAX = 1 << 20 };

/*
 * A shell's children would go on, and a rotator among them could replace a key with nobody there to
 * store the new one. They have no process group of their own, since they may ask on the terminal.
 */
static void kill_with_descendants(pid_t pid)
{
	AUTO_FREE char *pattern = xasprintf("/proc/%d/task/*/children", pid);
	CLEANUP(globfree) glob_t listings = {0};
	AUTO(buffer) children = {0};
	struct error ignored;

	/* Stopped, it starts no more children and reaps none, so their numbers stay theirs. */
	kill(pid, SIGSTOP);
	glob(pattern, GLOB_NOSORT, NULL, &listings);
	for (size_t i = 0; i < listings.gl_pathc; i++)
		read_file(listings.gl_pathv[i], CHILDREN_LISTING_MAX, &children, &ignored);
	char *next = (char *)buffer_text(&children);
	for (long child = 0; (child = strtol(next, &next, 10)) > 0;)
		kill_with_descendants((pid_t)child);
	kill(pid, SIGKILL);
}

/* Ends with the process, not with the pipe: an agent that it started may keep that open. */
static int collect(const struct capture *capture, pid_t pid, int output, struct buffer *out,
		   struct error *err)
{
	AUTO_FD pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct pollfd watch[] = {{.fd = output, .events = POLLIN}, {.fd = pidfd, .events = POLLIN}};
	int64_t deadline = clock_monotonic() + capture->timeout;

	if (pidfd < 0 || fcntl(output, F_SETFL, O_NONBLOCK) < 0)
		return fail(err, errno, "cannot watch %s: %m", capture->what);
	while (!watch[1].revents) {
		int64_t left = deadline - clock_monotonic();
		if (left <= 0)
			return fail(err, ETIMEDOUT, "%s did not answer within %s", capture->what,
				    format_duration(capture->timeout).text);
		poll(watch, COUNT_OF(watch), (int)left);
		if (read_all(output, capture->limit, out) == 0)
			watch[0].fd = -1;
		if (out->len > capture->limit)
			return fail(err, EFBIG, "%s gave more than %s", capture->what,
				    format_limit(capture->limit).text);
	}
	return 0;
}

int capture_output(const struct capture *capture, struct buffer *out, struct error *err)
{
	AUTO_FREE int *fds = xreallocarray(NULL, (size_t)capture->fd_count, sizeof *fds);
	int ends[2], status = 0;
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail(err, errno, "cannot make a pipe: %m");
	AUTO_FD output = ends[0];
	AUTO_FD theirs = ends[1];
	memcpy(fds, capture->fds, (size_t)capture->fd_count * sizeof *fds);
	fds[STDOUT_FILENO] = theirs;
	TRY(process_spawn(capture->argv, capture->environment, capture->directory, fds,
			  capture->fd_count, &pid, err));
	fd_close(&theirs);

	int result = collect(capture, pid, output, out, err);
	if (result < 0)
		kill_with_descendants(pid);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 && result >= 0)
		return fail(err, errno, "cannot wait for %s: %m", capture->what);
	TRY(result);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
