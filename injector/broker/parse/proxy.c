#include "injector/broker/parse/proxy.h"

#include <arpa/inet.h>

#include "injector/broker/parse/base64.h"
#include "injector/broker/parse/target.h"

static const char *basic_authorization(char *login, struct arena *arena)
{
	AUTO(buffer) value = {0};
	size_t len = percent_decode(login, strlen(login));

	buffer_append_text(&value, "Basic ");
	base64_append(&value, login, len);
	return arena_strdup(arena, value.bytes);
}

int proxy_parse(const char *url, struct arena *arena, struct proxy *out, struct error *err)
{
	size_t scheme_len =
		strncasecmp(url, "http://", strlen("http://")) == 0 ? strlen("http://") : 0;
	char *login = arena_strdup(arena, url + scheme_len);
	char *at_sign = strrchr(login, '@');
	char *address = at_sign ? at_sign + 1 : login;
	struct host_pattern pattern;

	if (strstr(login, "://"))
		return fail(err, ENOTSUP,
			    "vault can use only a proxy whose URL starts with http://");
	address[strcspn(address, "/")] = '\0';
	if (host_pattern_parse(address, &pattern, err) < 0 || pattern.wildcard)
		return fail(err, EINVAL, "write the proxy as http://[USER:PASSWORD@]HOST:PORT");
	*out = (struct proxy){.port = pattern.port ?: HTTP_PORT};
	memcpy(out->host, pattern.name, sizeof out->host);
	if (at_sign) {
		*at_sign = '\0';
		out->authorization = basic_authorization(login, arena);
	}
	return 0;
}

static bool network_holds(char *network, const char *host)
{
	char *slash = strchr(network, '/');
	struct in_addr base, address;

	*slash = '\0';
	unsigned long bits = strtoul(slash + 1, NULL, 10);
	return inet_pton(AF_INET, network, &base) == 1 && inet_pton(AF_INET, host, &address) == 1 &&
	       bits <= 32 && (uint64_t)ntohl(base.s_addr ^ address.s_addr) >> (32 - bits) == 0;
}

static bool entry_names(char *entry, const char *host, uint16_t port)
{
	struct host_pattern pattern;
	struct error ignored;

	if (strchr(entry, '/'))
		return network_holds(entry, host);
	if (host_pattern_parse(entry + strspn(entry, "*."), &pattern, &ignored) < 0)
		return equal(entry, "*");
	pattern.wildcard = true;
	return (!pattern.port || pattern.port == port) &&
	       (equal(host, pattern.name) || host_pattern_names(&pattern, host));
}

bool proxy_is_bypassed(const char *list, const char *host, uint16_t port)
{
	AUTO(arena) arena = {0};
	struct strings entries = strings_split(&arena, list, ", ");

	FOR_EACH_STRING (entry, &entries)
		if (entry_names(arena_strdup(&arena, entry), host, port))
			return true;
	return false;
}
