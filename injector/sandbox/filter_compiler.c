#include "injector/sandbox/filter_compiler.h"

#include <errno.h>
#include <linux/filter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static scmp_filter_ctx filter;

static void check(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "seccomp filter: %s: %s\n", what, strerror(-result));
		exit(EXIT_FAILURE);
	}
}

void filter_begin(uint32_t otherwise)
{
	filter = seccomp_init(otherwise);
	check(filter ? 0 : -ENOMEM, "starting");
	check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS), "arch");
	check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "binary search");
}

void rule(uint32_t action, const char *name, unsigned count, const struct scmp_arg_cmp *when)
{
	int number = seccomp_syscall_resolve_name(name);

	if (number >= 0)
		check(seccomp_rule_add_array(filter, action, number, count, when), name);
}

void rule_when(uint32_t action, const char *name, struct scmp_arg_cmp when)
{
	rule(action, name, 1, &when);
}

void rules(uint32_t action, const char *names)
{
	char *copy = strdup(names);

	for (char *rest = copy; rest;)
		rule(action, strsep(&rest, " "), 0, NULL);
	free(copy);
}

void filter_print(void)
{
	FILE *program = tmpfile();
	struct sock_filter step;
	unsigned count = 0;

	check(program ? seccomp_export_bpf(filter, fileno(program)) : -errno, "exporting");
	seccomp_release(filter);

	rewind(program);
	puts("{.filter = (struct sock_filter[]){");
	for (; fread(&step, sizeof step, 1, program) == 1; count++)
		printf("\t{%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
	printf("}, .len = %u}", count);
	fclose(program);
}
