/* Gaining the namespaces, and giving up the rights that made them. */
#include <grp.h>
#include <linux/capability.h>
#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "injector/sandbox/helper/filters.h"
#include "injector/sandbox/helper/helper.h"

int enter_namespaces(struct error *err)
{
	if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) < 0)
		return fail_in_namespace(err, "make the mount and network namespaces");
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return fail_in_namespace(err, "detach from the host's mounts");
	if (sethostname(SANDBOX_HOSTNAME, strlen(SANDBOX_HOSTNAME)) < 0)
		return fail_in_namespace(err, "set the host name");
	return 0;
}

int become_task_user(struct error *err)
{
	if (setgroups(0, NULL) < 0 || setresgid(ID_FOR_ROOT, ID_FOR_ROOT, ID_FOR_ROOT) < 0 ||
	    setresuid(ID_FOR_ROOT, ID_FOR_ROOT, ID_FOR_ROOT) < 0)
		return fail_in_namespace(err, "become an unprivileged user");
	return 0;
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	for (long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0L, 0L, 0L) == 0;)
		capability++;
	return errno == EINVAL ? (int)syscall(SYS_capset, &header, none) : -1;
}

int confine(const struct blueprint *blueprint, struct error *err)
{
	const int variant = (blueprint->allow_userns ? FILTER_NESTING : 0) +
			    (blueprint->root_caller ? FILTER_ROOT_CALLER : 0);

	/* This fails without keyrings or quota. The filter refuses every keyring call regardless.
	 */
	syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
	/*
	 * Not being dumpable keeps the task out of this process's memory and descriptors, so it
	 * cannot cancel the death signal. That comes last, because a change of user resets it.
	 */
	if (drop_capabilities() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0 ||
	    prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) < 0)
		return fail_in_namespace(err, "give up privileges");
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &syscall_filters[variant]) < 0)
		return fail(
			err, errno,
			"sandbox system calls: cannot load the seccomp filter: %m; use a kernel "
			"with CONFIG_SECCOMP_FILTER");
	return 0;
}
