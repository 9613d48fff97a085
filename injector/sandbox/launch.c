#include "injector/sandbox/launch.h"

#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/io.h"
#include "injector/sandbox/paths.h"
#include "injector/sandbox/protocol.h"

enum { CHILD_STACK_SIZE = 64 * 1024 };

/* From here up, ids belong neither to accounts nor to the ranges that containers are given. */
enum { FIRST_UNASSIGNED_ID = 0x70000000 };

struct launch {
	const char *argv[4];
	int channel;
	int null;
	int exec_error;
};

/* No two running tasks share it. */
static uid_t host_id_of_task(void)
{
	return FIRST_UNASSIGNED_ID + (uid_t)getpid();
}

/* The child borrows our memory, and we sleep, until it executes a program or ends. */
static pid_t run_child(int (*function)(void *), void *argument, int flags, int *pidfd)
{
	AUTO_FREE char *stack = xreallocarray(NULL, CHILD_STACK_SIZE, 1);
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	const pid_t child = clone(function, stack + CHILD_STACK_SIZE,
				  flags | CLONE_VM | CLONE_VFORK | SIGCHLD, argument, pidfd);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return child;
}

/* Ambient capabilities carry the new namespace's rights over execve(), with no uid 0 in it. */
__attribute__((no_sanitize("address"))) static int execute_helper(void *argument)
{
	static const long needed[] = {CAP_SYS_ADMIN,   CAP_NET_ADMIN, CAP_NET_BIND_SERVICE,
				      CAP_SETUID,      CAP_SETGID,    CAP_SETPCAP,
				      CAP_DAC_OVERRIDE};
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
	struct launch *launch = argument;

	syscall(SYS_capget, &header, sets);
	sets[0].inheritable = sets[0].permitted;
	syscall(SYS_capset, &header, sets);
	for (size_t i = 0; i < COUNT_OF(needed); i++)
		syscall(SYS_prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, needed[i], 0L, 0L);
	setsid();
	const int channel = fcntl(launch->channel, F_DUPFD, HELPER_CHANNEL + 1);
	const int null = fcntl(launch->null, F_DUPFD, HELPER_CHANNEL + 1);
	for (int fd = 0; fd <= HELPER_CHANNEL; fd++)
		dup2(fd == HELPER_CHANNEL ? channel : null, fd);
	if (close_range(HELPER_CHANNEL + 1, ~0U, 0) == 0)
		execve(launch->argv[0], (char *const *)launch->argv, (char *const[]){NULL});
	launch->exec_error = errno;
	return EXIT_FAILURE;
}

static int map_id(pid_t process, const char *file, unsigned id)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", process, file);
	AUTO_FREE char *line = xasprintf("%u %u 1", id, host_id_of_task());
	AUTO_FD fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : write_all(fd, line, strlen(line));
}

static int map_to_task(pid_t process, uid_t uid, gid_t gid, struct error *err)
{
	if (map_id(process, "uid_map", uid) < 0 || map_id(process, "gid_map", gid) < 0)
		return fail(err, errno,
			    "sandbox namespaces: root cannot give the task an unprivileged user "
			    "here: %m; run vault as an ordinary user");
	return 0;
}

static int fail_to_clone(struct error *err)
{
	if (errno == ENOSPC)
		return fail(err, ENOSPC,
			    "sandbox namespaces: this system allows no more user namespaces; raise "
			    "the sysctl user.max_user_namespaces");
	return fail_in_namespace(err, "make a user namespace");
}

int launch_helper(const char *path, struct launched *out, struct error *err)
{
	AUTO_FREE char *uid = xasprintf("%u", geteuid());
	AUTO_FREE char *gid = xasprintf("%u", getegid());
	AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_FD theirs = -1;

	if (null < 0)
		return fail(err, errno, "cannot open /dev/null: %m");
	TRY(channel_pair(&out->channel, &theirs, err));
	struct launch launch = {.argv = {path, uid, gid}, .channel = theirs, .null = null};
	out->pid = run_child(execute_helper, &launch, CLONE_NEWUSER | CLONE_NEWPID | CLONE_PIDFD,
			     &out->pidfd);
	if (out->pid < 0)
		return fail_to_clone(err);
	if (launch.exec_error == ENOSYS)
		return fail(err, ENOSYS,
			    "sandbox: this kernel is too old; use Linux 5.15 or later");
	if (launch.exec_error)
		return fail(err, launch.exec_error, "cannot start %s: %s; install vault again",
			    path, strerror(launch.exec_error));
	return caller_is_root() ? map_to_task(out->pid, ID_FOR_ROOT, ID_FOR_ROOT, err) : 0;
}

int hand_to_task(int fd, struct error *err)
{
	struct stat status;

	if (!caller_is_root() || fstat(fd, &status) < 0)
		return 0;
	bool nameless = S_ISFIFO(status.st_mode) || status.st_nlink == 0;
	if ((nameless || isatty(fd)) && fchown(fd, host_id_of_task(), host_id_of_task()) < 0)
		return fail(err, errno, "sandbox: cannot hand a descriptor to the task's user: %m");
	return 0;
}

struct approach {
	int root;
	const char *path;
	long id;
	bool arrived;
};

/* Raw calls, since libc's would change the supervisor's user too. */
__attribute__((no_sanitize("address"))) static int approach_as_task(void *argument)
{
	struct approach *approach = argument;

	approach->arrived = syscall(SYS_setgroups, 0L, NULL) == 0 &&
			    syscall(SYS_setgid, approach->id) == 0 &&
			    syscall(SYS_setuid, approach->id) == 0 &&
			    syscall(SYS_faccessat, approach->root, approach->path, F_OK) == 0;
	return 0;
}

bool task_can_reach(int root, const char *path)
{
	struct approach approach = {root, path[1] ? path + 1 : ".", host_id_of_task()};

	if (!caller_is_root())
		return true;
	const pid_t child = run_child(approach_as_task, &approach, 0, NULL);
	if (child > 0)
		waitpid(child, NULL, 0);
	/* A change of user resets this for all who share the memory. */
	prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
	return approach.arrived;
}

static int end_at_once(void *nothing UNUSED)
{
	return 0;
}

/* A mount takes its mapping from a user namespace, and only a process can make one. */
static int owner_mapping(const struct stat *owner, struct error *err)
{
	const pid_t child = run_child(end_at_once, NULL, CLONE_NEWUSER, NULL);

	if (child < 0)
		return fail_to_clone(err);
	AUTO_FREE char *path = xasprintf("/proc/%d/ns/user", child);
	int result = map_to_task(child, owner->st_uid, owner->st_gid, err);
	if (result == 0 && (result = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		result = fail_in_namespace(err, "open a user namespace");
	waitpid(child, NULL, 0);
	return result;
}

int tree_as_owner(const struct mount *mount, struct error *err)
{
	const unsigned whole = AT_EMPTY_PATH | AT_RECURSIVE;
	const bool writable = mount->kind != MOUNT_READ;
	AUTO_FD source = open_without_links(AT_FDCWD, mount->source, O_PATH);
	struct stat owner;

	if (source < 0 || fstat(source, &owner) < 0 ||
	    (mount->owned_like && !status_without_links(mount->owned_like, &owner)))
		return fail(err, errno, "sandbox files: cannot show %s: %m", mount->source);
	AUTO_FD mapping = owner_mapping(&owner, err);
	TRY(mapping);
	struct mount_attr limits = {.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
						(writable ? 0 : MOUNT_ATTR_RDONLY),
				    .propagation = MS_PRIVATE};
	struct mount_attr mapped = {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (unsigned)mapping};
	AUTO_FD tree = open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | whole);
	/* Unmapped, a read-only tree still shows what every user may read. */
	if (tree < 0 || mount_setattr(tree, "", whole, &limits, sizeof limits) < 0 ||
	    (mount_setattr(tree, "", whole, &mapped, sizeof mapped) < 0 && writable))
		return fail(
			err, errno,
			"sandbox files: cannot make the idmapped mount of %s that root's tasks "
			"need: %m; run vault as an ordinary user, or work on ext4, XFS or Btrfs",
			mount->source);
	return TAKE_FD(tree);
}
