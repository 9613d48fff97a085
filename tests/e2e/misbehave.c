/* Tries one thing that a task must not be able to do, and prints how it went. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FORKS_MAX = 100, MEGABYTES_MAX = 300 };

static long fork_many(void)
{
	for (int count = 0; count < FORKS_MAX; count++) {
		const pid_t child = fork();
		if (child == 0)
			pause();
		if (child < 0) {
			printf("%d ", count);
			return -1;
		}
	}
	return 0;
}

static long hog_memory(void)
{
	static char *volatile blocks[MEGABYTES_MAX];

	for (int count = 0; count < MEGABYTES_MAX; count++)
		if ((blocks[count] = malloc(1 << 20)))
			memset(blocks[count], 1, 1 << 20);
	return pause();
}

static long call_as_32_bit(void)
{
	long number = 20; /* getpid */
#ifdef __x86_64__
	__asm__ volatile("int $0x80" : "+a"(number));
#endif
	return number;
}

static long attempt(const char *what)
{
	if (strcmp(what, "ptrace") == 0)
		return syscall(SYS_ptrace, 0, 0, 0, 0);
	if (strcmp(what, "keyring") == 0)
		return syscall(SYS_keyctl, 0, -3, 0);
	if (strcmp(what, "io_uring") == 0)
		return syscall(SYS_io_uring_setup, 1, (char[256]){0});
	if (strcmp(what, "vsock") == 0)
		return socket(AF_VSOCK, SOCK_STREAM, 0);
	if (strcmp(what, "userns") == 0)
		return unshare(CLONE_NEWUSER);
	if (strcmp(what, "setuid-file") == 0)
		return open("planted", O_WRONLY | O_CREAT, 04755);
	if (strcmp(what, "32-bit") == 0)
		return call_as_32_bit();
	return strcmp(what, "forks") == 0 ? fork_many() : hog_memory();
}

int main(int argc, char **argv)
{
	const long result = argc == 2 ? attempt(argv[1]) : 0;

	puts(result < 0 ? strerrorname_np(errno) : "allowed");
	return result < 0;
}
