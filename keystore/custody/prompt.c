#include "keystore/custody/prompt.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "base/io.h"

/* A terminal drops what is typed past this, and says nothing. */
enum { TERMINAL_LINE_MAX = 4096, PASTE_PAUSE_MS = 50 };

static int open_terminal(void)
{
	return open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
}

bool prompt_possible(void)
{
	AUTO_FD terminal = open_terminal();
	return terminal >= 0;
}

void drop_line_ending(struct secret *value)
{
	unsigned char *end = memchr(value->bytes, '\n', value->len);

	if (!end || end != value->bytes + value->len - 1 || memchr(value->bytes, 0, value->len))
		return;
	end -= end > value->bytes && end[-1] == '\r';
	*end = '\0';
	value->len = (size_t)(end - value->bytes);
}

/* Swallows the rest of a paste, which the shell would otherwise show and run. */
static bool more_was_pasted(int terminal)
{
	struct pollfd watch = {.fd = terminal, .events = POLLIN};
	struct termios mode;
	bool more = false;
	char byte = 0;

	if (tcgetattr(terminal, &mode) < 0)
		return false;
	mode.c_lflag &= ~(tcflag_t)ICANON;
	tcsetattr(terminal, TCSANOW, &mode);
	while (poll(&watch, 1, PASTE_PAUSE_MS) > 0 && read(terminal, &byte, 1) == 1)
		more |= byte != '\n' && byte != '\r';
	return more;
}

/* Fails with EINTR when a signal is waiting. */
static int read_line(int terminal, int signals, struct secret **out, struct error *err)
{
	struct pollfd watch[] = {{.fd = terminal, .events = POLLIN},
				 {.fd = signals, .events = POLLIN}};
	AUTO(secret) *line = secret_new(TERMINAL_LINE_MAX);

	if (poll(watch, COUNT_OF(watch), -1) < 0 || watch[1].revents)
		return fail(err, EINTR, "interrupted");
	ssize_t len = read(terminal, line->bytes, line->len);
	if (len <= 0)
		return fail(err, ECANCELED, "nothing was typed, so nothing was changed");
	if (more_was_pasted(terminal) || len >= TERMINAL_LINE_MAX)
		return fail(err, EINVAL,
			    "the prompt takes one line of under 4 KiB; pipe in anything longer");
	line->len = (size_t)len;
	drop_line_ending(line);
	*out = TAKE(line);
	return 0;
}

/* Signals are held back until the terminal echoes again. */
static int ask_once(int terminal, const char *question, struct secret **out, struct error *err)
{
	static const int held[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP};
	struct termios before, hidden;
	sigset_t blocked, previous;

	sigemptyset(&blocked);
	for (size_t i = 0; i < COUNT_OF(held); i++)
		sigaddset(&blocked, held[i]);
	AUTO_FD signals = signalfd(-1, &blocked, SFD_CLOEXEC);
	if (signals < 0 || tcgetattr(terminal, &before) < 0)
		return fail(err, errno, "cannot use the terminal: %m");
	hidden = before;
	hidden.c_lflag = (hidden.c_lflag | ICANON) & ~(tcflag_t)(ECHO | ECHONL);
	hidden.c_iflag |= ICRNL;

	sigprocmask(SIG_BLOCK, &blocked, &previous);
	int result = tcsetattr(terminal, TCSANOW, &hidden) < 0 ||
				     write_all(terminal, question, strlen(question)) < 0
			     ? fail(err, errno, "cannot use the terminal: %m")
			     : read_line(terminal, signals, out, err);
	tcsetattr(terminal, TCSAFLUSH, &before);
	write_all(terminal, "\n", 1);
	sigprocmask(SIG_SETMASK, &previous, NULL);
	/* A signal that the caller blocks is still waiting, and is the caller's to act on. */
	if (result == -EINTR && poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, 0) > 0)
		return fail(err, ECANCELED, "interrupted");
	return result;
}

int prompt_hidden(const char *question, struct secret **out, struct error *err)
{
	AUTO_FD controlling = open_terminal();
	int terminal = controlling >= 0 ? controlling : STDIN_FILENO;
	int result = -EINTR;

	while (result == -EINTR)
		result = ask_once(terminal, question, out, err);
	return result;
}

int prompt_or_read(const char *question, struct secret **out, struct error *err)
{
	if (isatty(STDIN_FILENO))
		return prompt_hidden(question, out, err);
	TRY(secret_read(STDIN_FILENO, out, err));
	drop_line_ending(*out);
	return 0;
}

int prompt_confirm(const char *question, struct error *err)
{
	AUTO_FD terminal = open_terminal();
	char answer[64] = "";

	/* What was typed before the question was asked does not answer it. */
	if (terminal < 0 || tcflush(terminal, TCIFLUSH) < 0 ||
	    write_all(terminal, question, strlen(question)) < 0 ||
	    read(terminal, answer, sizeof answer - 1) < 0)
		return fail(err, ENOTTY, "there is no terminal on which to ask");
	return strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0;
}
