#include "vault/support/progress.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

static const char *title;
static int shown = -1;

static void show(int64_t done, int64_t total)
{
	int percent = (int)(100 * done / MAX(1, MAX(total, done)));

	if (percent != shown)
		fprintf(stderr, "\r%s: %d%%", title, percent);
	shown = percent;
}

void (*progress_begin(const char *work))(int64_t done, int64_t total)
{
	title = work;
	return isatty(STDERR_FILENO) ? show : NULL;
}

void progress_end(void)
{
	if (shown >= 0)
		fputs("\r\033[K", stderr);
	shown = -1;
}
