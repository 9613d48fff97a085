#include "injector/ssh/agent.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/io.h"
#include "injector/ssh/openssh.h"
#include "injector/ssh/packet.h"

static const struct timeval patience = {.tv_sec = 10};

/* The socket's name is relative, as the directory's path may be too long for an address. */
_Noreturn static void become_agent(const struct ssh_agent *agent, const char *program, int output,
				   pid_t parent)
{
	const char *const argv[] = {program, "-D", "-s", "-a", agent->socket_name, NULL};
	int nothing = open("/dev/null", O_RDWR);
	sigset_t none;

	sigemptyset(&none);
	signal(SIGTERM, SIG_DFL);
	/* ssh-agent is often setgid, and gaining a group would cancel the signal. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 &&
	    getppid() == parent && setsid() >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
	    chdir(agent->directory) == 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
	    dup2(output, STDOUT_FILENO) >= 0 && dup2(nothing, STDERR_FILENO) >= 0) {
		closefrom(STDERR_FILENO + 1);
		execve(program, (char *const *)argv, (char *[]){NULL});
	}
	_exit(EXIT_FAILURE);
}

static int start(struct ssh_agent *agent, struct error *err)
{
	AUTO(arena) arena = {0};
	AUTO_FD ours = -1;
	AUTO_FD theirs = -1;
	const char *program = NULL;
	pid_t self = getpid();
	char greeting;

	TRY(openssh_find("ssh-agent", &arena, &program, err));
	TRY(make_directories(agent->directory, 0700, err));
	TRY(channel_pair(&ours, &theirs, err));
	random_hex(agent->socket_name, sizeof agent->socket_name);
	pid_t pid = fork();
	if (pid < 0)
		return fail(err, errno, "cannot start ssh-agent: %m");
	if (pid == 0)
		become_agent(agent, program, theirs, self);
	agent->pid = pid;
	fd_close(&theirs);
	/* It prints its settings once it listens. */
	if (TEMP_FAILURE_RETRY(read(ours, &greeting, 1)) != 1)
		return fail(err, EIO, "ssh-agent did not start; check that it can write to %s",
			    agent->directory);
	return 0;
}

/* OpenSSH refuses a key with carriage returns, or without its final newline. */
static int key_file(const struct secret *key, struct error *err)
{
	AUTO(secret) *tidy = secret_new(key->len + 1);
	size_t len = 0;

	for (size_t i = 0; i < key->len; i++)
		if (key->bytes[i] != '\r')
			tidy->bytes[len++] = key->bytes[i];
	tidy->bytes[len++] = '\n';
	return sealed_memfd("key", tidy->bytes, len, err);
}

static int add_key(const struct ssh_agent *agent, struct error *err)
{
	AUTO(arena) arena = {0};
	AUTO(buffer) hosts = {0};
	struct strings argv = strings_split(&arena, "ssh-add -q -k -H /proc/self/fd/3", " ");
	const char *const environment[] = {
		arena_printf(&arena, "SSH_AUTH_SOCK=%s", agent->socket_name),
		"SSH_ASKPASS=/bin/false", "SSH_ASKPASS_REQUIRE=force", NULL};

	for (size_t i = 0; i < agent->hosts.count; i++) {
		const char *option = arena_printf(&arena, "-h%s", agent->hosts.items[i].host);
		if (!strings_contain(&argv, option))
			strings_add(&arena, &argv, option);
	}
	strings_add(&arena, &argv, "-");
	known_hosts_write(&agent->hosts, false, &hosts);
	AUTO_FD hosts_fd = sealed_memfd("known_hosts", hosts.bytes, hosts.len, err);
	TRY(hosts_fd);
	AUTO_FD key_fd = key_file(agent->credential->value, err);
	TRY(key_fd);
	int status = openssh_run(&argv, environment, agent->directory,
				 (int[]){key_fd, -1, -1, hosts_fd}, 4, err);
	if (status <= 0)
		return status;
	return fail(
		err, EINVAL,
		"ssh-add refused %s; it needs OpenSSH 8.9 or later, and a private key without a "
		"passphrase (`ssh-keygen -p` removes one from a copy)",
		agent->credential->name);
}

static int connect_to(const struct ssh_agent *agent, struct error *err)
{
	AUTO_FD directory = open(agent->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", directory,
		 agent->socket_name);
	if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
		return fail(err, errno, "cannot reach ssh-agent: %m; try again");
	return TAKE_FD(fd);
}

static int exchange(int fd, const struct buffer *request, struct buffer *answer, struct error *err)
{
	ssize_t missing = write_all(fd, request->bytes, request->len);

	for (answer->len = 0; missing >= 0 && (missing = packet_missing(answer)) > 0;) {
		char *room = buffer_reserve(answer, (size_t)missing);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, (size_t)missing));
		if (got <= 0)
			break;
		buffer_extend(answer, (size_t)got);
	}
	return missing == 0 ? 0 : fail(err, EPROTO, "ssh-agent did not answer; try again");
}

static int ask(struct ssh_agent *agent, const struct buffer *binding, const struct buffer *request,
	       struct buffer *answer, struct error *err)
{
	if (!agent->pid || agent->version != agent->credential->version) {
		ssh_agent_stop(agent);
		TRY(start(agent, err));
		TRY(add_key(agent, err));
		agent->version = agent->credential->version;
	}
	AUTO_FD fd = connect_to(agent, err);
	TRY(fd);
	if (binding->len) {
		TRY(exchange(fd, binding, answer, err));
		if (packet_type(answer) != PACKET_SUCCESS)
			return 0;
	}
	return exchange(fd, request, answer, err);
}

int ssh_agent_ask(struct ssh_agent *agent, const struct buffer *binding,
		  const struct buffer *request, struct buffer *answer, struct error *err)
{
	int result = ask(agent, binding, request, answer, err);

	if (result < 0)
		ssh_agent_stop(agent);
	return result;
}

void ssh_agent_stop(struct ssh_agent *agent)
{
	if (!agent->pid)
		return;
	AUTO_FREE char *socket_path = xasprintf("%s/%s", agent->directory, agent->socket_name);
	kill(agent->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(agent->pid, NULL, 0));
	agent->pid = 0;
	unlink(socket_path);
}
