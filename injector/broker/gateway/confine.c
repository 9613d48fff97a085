/* Landlock and seccomp, for a process that reads hostile bytes beside real keys. */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <openssl/x509.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "injector/broker/gateway/gateway.h"

/* Where the links in the systems' directories of roots lead. */
#define CERTIFICATE_DIRECTORIES                                                             \
	"/usr/share/ca-certificates:/usr/local/share/ca-certificates:/etc/ca-certificates:" \
	"/etc/pki/ca-trust:/var/lib/ca-certificates"

/* Every right of Landlock's first version. Seccomp keeps out the calls that came later. */
#define ALL_FILE_RIGHTS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)

/* Made by compile_filter.c. */
extern const struct sock_fprog broker_filter;

static int restrict_files(struct error *err)
{
	const struct landlock_ruleset_attr rights = {.handled_access_fs = ALL_FILE_RIGHTS};
	const char *chosen = getenv(X509_get_default_cert_dir_env());
	AUTO(arena) arena = {0};
	struct strings directories =
		strings_split(&arena,
			      arena_printf(&arena, "%s:" CERTIFICATE_DIRECTORIES,
					   chosen ? chosen : X509_get_default_cert_dir()),
			      ":");
	AUTO_FD ruleset = (int)syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0);

	FOR_EACH_STRING (path, &directories) {
		AUTO_FD directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		const struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_READ_FILE,
								directory};
		if (directory >= 0)
			syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule,
				0);
	}
	if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		return fail(err, errno, "Landlock cannot be applied: %m; see `vault doctor`");
	return 0;
}

int confine(struct error *err)
{
	struct __user_cap_header_struct version = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	if (syscall(SYS_capset, &version, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail(err, errno, "its privileges cannot be dropped: %m");
	TRY(restrict_files(err));
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &broker_filter) < 0)
		return fail(err, errno, "seccomp cannot be applied: %m; see `vault doctor`");
	return 0;
}
