#include "injector/task/foresight.h"

#include <sodium.h>
#include <sys/stat.h>

#include "injector/sandbox/paths.h"

/* Programs share 256 marks, so that no task can make the files pile up. */
static const char *mark_of(const struct sandbox_plan *plan, struct arena *arena)
{
	unsigned char hash[crypto_generichash_BYTES_MIN];

	crypto_generichash(hash, sizeof hash, (const void *)plan->program, strlen(plan->program),
			   NULL, 0);
	return arena_printf(arena, "%s/networked/%02x", plan->state, hash[0]);
}

bool foresight_expects_network(const struct sandbox_plan *plan)
{
	AUTO(arena) arena = {0};

	return access(mark_of(plan, &arena), F_OK) == 0;
}

void foresight_learn(const struct sandbox_plan *plan, bool used_network)
{
	AUTO(arena) arena = {0};
	const char *mark = mark_of(plan, &arena);

	if (!used_network) {
		unlink(mark);
		return;
	}
	mkdir(path_parent(&arena, mark), 0700);
	mknod(mark, S_IFREG | 0600, 0);
}
