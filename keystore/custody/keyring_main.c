/* vault-keyring: see keyring.h. */
#include <libsecret/secret.h>
#include <sys/prctl.h>

#include "base/io.h"
#include "base/strings.h"
#include "keystore/custody/keyring.h"

static const SecretSchema schema = {
	.name = "vault.Slot",
	.attributes = {{"item", SECRET_SCHEMA_ATTRIBUTE_STRING}},
};

/* Left to itself, GLib would launch a bus where there is none. */
static bool find_bus(void)
{
	const char *address = getenv("DBUS_SESSION_BUS_ADDRESS");
	const char *runtime = getenv("XDG_RUNTIME_DIR");

	if (address && *address)
		return !strstr(address, "autolaunch:");
	if (!runtime)
		return false;
	g_autofree char *escaped = g_dbus_address_escape_value(runtime);
	g_autofree char *usual = g_strdup_printf("unix:path=%s/bus", escaped);
	return setenv("DBUS_SESSION_BUS_ADDRESS", usual, true) == 0;
}

/* Only into a default collection that is open already: anything else needs a dialog. */
static enum keyring_status store(SecretService *service, GHashTable *attributes)
{
	g_autoptr(SecretCollection) collection = secret_collection_for_alias_sync(
		service, SECRET_COLLECTION_DEFAULT, SECRET_COLLECTION_NONE, NULL, NULL);
	AUTO(buffer) key = {0};

	if (!collection || read_all(STDIN_FILENO, 1024, &key) < 0)
		return KEYRING_ABSENT;
	if (secret_collection_get_locked(collection))
		return KEYRING_LOCKED;
	g_autoptr(SecretValue) value = secret_value_new(buffer_text(&key), -1, "text/plain");
	g_autoptr(SecretItem) item =
		secret_item_create_sync(collection, &schema, attributes, "The key of a vault store",
					value, SECRET_ITEM_CREATE_NONE, NULL, NULL);
	return item ? KEYRING_DONE : KEYRING_ABSENT;
}

static enum keyring_status print(SecretItem *item)
{
	g_autoptr(SecretValue) value = secret_item_get_secret(item);
	gsize len = 0;

	if (!value)
		return KEYRING_LOCKED;
	const char *key = secret_value_get(value, &len);
	return write_all(STDOUT_FILENO, key, len) < 0 ? KEYRING_ABSENT : KEYRING_DONE;
}

static enum keyring_status use(SecretService *service, GHashTable *attributes, const char *verb)
{
	SecretSearchFlags flags =
		SECRET_SEARCH_LOAD_SECRETS | (equal(verb, "unlock") ? SECRET_SEARCH_UNLOCK : 0);
	g_autoptr(GError) error = NULL;
	g_autolist(SecretItem) items =
		secret_service_search_sync(service, &schema, attributes, flags, NULL, &error);

	if (!items)
		return error ? KEYRING_ABSENT : KEYRING_MISSING;
	if (!equal(verb, "clear"))
		return print(items->data);
	if (secret_item_get_locked(items->data))
		return KEYRING_LOCKED;
	return secret_item_delete_sync(items->data, NULL, NULL) ? KEYRING_DONE : KEYRING_ABSENT;
}

int main(int argc, char **argv)
{
	if (argc != 3 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return EXIT_FAILURE;
	if (!find_bus())
		return KEYRING_ABSENT;
	g_autoptr(SecretService) service =
		secret_service_get_sync(SECRET_SERVICE_OPEN_SESSION, NULL, NULL);
	if (!service)
		return KEYRING_ABSENT;
	g_autoptr(GHashTable) attributes = secret_attributes_build(&schema, "item", argv[2], NULL);
	return (int)(equal(argv[1], "store") ? store(service, attributes)
					     : use(service, attributes, argv[1]));
}
