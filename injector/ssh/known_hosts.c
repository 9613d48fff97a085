#include "injector/ssh/known_hosts.h"

#include <pwd.h>
#include <sys/mman.h>

#include "base/io.h"
#include "injector/broker/parse/base64.h"
#include "injector/ssh/openssh.h"
#include "keystore/terms/scope.h"

enum { SSH_PORT = 22, FOUND_MAX = 1024 * 1024 };

/* ssh-keygen knows the file's patterns and hashed names. */
static int search_file(const char *path, const char *label, int output, struct error *err)
{
	const char *words[] = {"ssh-keygen", "-q", "-F", label, "-f", path, NULL};

	if (access(path, R_OK) < 0)
		return 0;
	return openssh_run(&(struct strings){.items = words}, (const char *[]){NULL}, "/",
			   (int[]){-1, output, -1}, 3, err);
}

static int search(const char *label, struct buffer *found, struct error *err)
{
	const struct passwd *user = getenv("HOME") ? NULL : getpwuid(getuid());
	const char *home = user ? user->pw_dir : getenv("HOME");
	AUTO_FREE char *own = xasprintf("%s/.ssh/known_hosts", home ? home : "");
	AUTO_FD output = memfd_create("known_hosts", MFD_CLOEXEC);

	TRY(search_file(own, label, output, err));
	TRY(search_file("/etc/ssh/ssh_known_hosts", label, output, err));
	if (lseek(output, 0, SEEK_SET) < 0 || read_all(output, FOUND_MAX, found) < 0)
		return fail(err, EIO, "cannot read the keys of %s; check ~/.ssh/known_hosts",
			    label);
	return 0;
}

static bool is_revoked(const struct strings *lines, const char *base64)
{
	FOR_EACH_STRING (line, lines)
		if (strstr(line, "@revoked") && strstr(line, base64))
			return true;
	return false;
}

int known_hosts_find(const char *host, struct arena *arena, struct known_keys *keys,
		     struct error *err)
{
	AUTO(buffer) found = {0};
	struct host_pattern pattern;
	size_t before = keys->count;

	TRY(host_pattern_parse(host, &pattern, err));
	if (pattern.wildcard)
		return 0;
	const char *name = arena_strdup(arena, pattern.name), *label = name;
	if (pattern.port && pattern.port != SSH_PORT)
		label = arena_printf(arena, "[%s]:%u", name, pattern.port);
	TRY(search(label, &found, err));

	const struct strings lines = strings_split(arena, buffer_text(&found), "\r\n");
	FOR_EACH_STRING (line, &lines) {
		const struct strings words = strings_split(arena, line, " \t");
		size_t marked = words.count && words.items[0][0] == '@';
		if (words.count < marked + 3 || words.items[0][0] == '#' ||
		    is_revoked(&lines, words.items[marked + 2]))
			continue;
		*ARENA_PUSH(arena, keys->items, keys->count) =
			(struct known_key){name, label, marked ? "@cert-authority " : "",
					   words.items[marked + 1], words.items[marked + 2]};
	}
	return (int)(keys->count - before);
}

void known_hosts_write(const struct known_keys *keys, bool with_ports, struct buffer *out)
{
	for (size_t i = 0; i < keys->count; i++) {
		const struct known_key *key = &keys->items[i];
		buffer_printf(out, "%s%s %s %s\n", key->marker, with_ports ? key->label : key->host,
			      key->type, key->base64);
	}
}

const char *known_hosts_owner(const struct known_keys *keys, const void *key, size_t len)
{
	AUTO(buffer) base64 = {0};

	base64_append(&base64, key, len);
	for (size_t i = 0; i < keys->count; i++)
		if (equal(keys->items[i].base64, base64.bytes))
			return keys->items[i].host;
	return NULL;
}
