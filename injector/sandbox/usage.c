#include "injector/sandbox/usage.h"

#include <ctype.h>
#include <sys/statfs.h>

#include "base/io.h"
#include "base/units.h"
#include "injector/sandbox/paths.h"

/* Fields of /proc/PID/stat. */
enum { USER_TIME = 14, CHILDREN_SYSTEM_TIME = 17, THREADS = 20 };

static bool read_process_file(int proc, const char *pid, const char *name, struct buffer *out)
{
	AUTO_FREE char *path = xasprintf("%s/%s", pid, name);
	AUTO_FD fd = openat(proc, path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && read_all(fd, 1024 * 1024, out) == 0;
}

static int64_t kilobytes_at(const struct buffer *text, const char *label)
{
	const char *line = strstr(buffer_text(text), label);

	return line ? strtoll(line + strlen(label), NULL, 10) * 1024 : 0;
}

static int64_t memory_of(int proc, const char *pid, bool exact)
{
	AUTO(buffer) text = {0};

	if (exact && read_process_file(proc, pid, "smaps_rollup", &text))
		return kilobytes_at(&text, "\nPss_Anon:") + kilobytes_at(&text, "\nPss_Shmem:") +
		       kilobytes_at(&text, "\nSwapPss:");
	read_process_file(proc, pid, "status", &text);
	return kilobytes_at(&text, "\nRssAnon:") + kilobytes_at(&text, "\nRssShmem:") +
	       kilobytes_at(&text, "\nVmSwap:");
}

/* Once a process's first thread has ended, only the others show its memory. */
static int64_t memory_by_threads(int proc, const char *pid, bool exact)
{
	AUTO_FREE char *path = xasprintf("%s/task", pid);
	DIR *threads = open_directory(proc, path);
	int64_t memory = 0;

	for (const struct dirent *entry; threads && !memory && (entry = readdir(threads));)
		if (entry->d_name[0] != '.')
			memory = memory_of(dirfd(threads), entry->d_name, exact);
	if (threads)
		closedir(threads);
	return memory;
}

static void add_process(int proc, const char *pid, bool exact, struct usage *usage)
{
	AUTO(buffer) stat = {0};

	read_process_file(proc, pid, "stat", &stat);
	/* The second field is the program's name, which may hold anything. */
	const char *field = strrchr(buffer_text(&stat), ')');
	for (int number = 3; field && number <= THREADS && (field = strchr(field + 1, ' '));
	     number++) {
		if (number >= USER_TIME && number <= CHILDREN_SYSTEM_TIME)
			usage->cpu += strtoll(field, NULL, 10) * SECOND / sysconf(_SC_CLK_TCK);
		else if (number == THREADS && !equal(pid, "1"))
			usage->threads += strtoll(field, NULL, 10);
	}
	const int64_t memory = memory_of(proc, pid, exact);
	usage->memory += memory ? memory : memory_by_threads(proc, pid, exact);
}

bool usage_is_none(int root)
{
	DIR *processes = open_directory(root, "proc");
	bool none = processes != NULL;

	for (const struct dirent *entry; none && (entry = readdir(processes));)
		none = !isdigit((unsigned char)entry->d_name[0]) || equal(entry->d_name, "1");
	if (processes)
		closedir(processes);
	return none;
}

struct usage usage_measure(int root, bool exact)
{
	DIR *processes = open_directory(root, "proc");
	struct usage usage = {0};
	struct statfs files;

	if (fstatfs(root, &files) == 0)
		usage.memory = (int64_t)(files.f_blocks - files.f_bfree) * files.f_bsize;
	for (const struct dirent *entry; processes && (entry = readdir(processes));)
		if (isdigit((unsigned char)entry->d_name[0]))
			add_process(dirfd(processes), entry->d_name, exact, &usage);
	if (processes)
		closedir(processes);
	return usage;
}
