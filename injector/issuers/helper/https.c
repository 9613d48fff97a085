#include "injector/issuers/helper/https.h"

#include <curl/curl.h>
#include <poll.h>
#include <sys/param.h>

#include "base/units.h"

#define CALL_TIMEOUT (20 * SECOND)
#define LONGEST_PAUSE (10 * SECOND)
enum { REPLY_MAX = 8 << 20, ATTEMPTS = 4, CODE_MAX = 40 };

struct transfer {
	CURL *curl;
	struct curl_slist *headers;
	struct buffer sent;
	struct buffer received;
};

static void transfer_cleanup(struct transfer *transfer)
{
	curl_easy_cleanup(transfer->curl);
	curl_slist_free_all(transfer->headers);
	buffer_cleanup(&transfer->sent);
	buffer_cleanup(&transfer->received);
}

void pause_for(int64_t duration)
{
	poll(NULL, 0, (int)duration);
}

const char *url_escape(struct job *job, const char *text)
{
	char *escaped = curl_easy_escape(NULL, text ? text : "", 0);

	if (!escaped)
		out_of_memory();
	const char *copy = arena_strdup(job->arena, escaped);
	curl_free(escaped);
	return copy;
}

void form_add(struct job *job, const char **form, const char *name, const char *value)
{
	if (value)
		*form = arena_printf(job->arena, "%s%s%s=%s", *form ? *form : "", *form ? "&" : "",
				     name, url_escape(job, value));
}

const char *xml_take(struct job *job, const char **xml, const char *element)
{
	const char *tag = arena_printf(job->arena, "<%s>", element);
	const char *start = strstr(*xml, tag);

	if (!start)
		return NULL;
	start += strlen(tag);
	*xml = start + strcspn(start, "<");
	return arena_copy(job->arena, start, (size_t)(*xml - start));
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
	struct buffer *received = context;

	buffer_append(received, bytes, size * count);
	return received->len > REPLY_MAX ? 0 : size * count;
}

static int add_headers(struct job *job, const struct call *call, struct transfer *transfer,
		       struct error *err)
{
	struct strings lines = {0};

	FOR_EACH_STRING (line, &call->headers)
		strings_add(job->arena, &lines, line);
	if (call->bearer)
		strings_add(job->arena, &lines,
			    arena_printf(job->arena, "Authorization: Bearer %s", call->bearer));
	if (call->json)
		strings_add(job->arena, &lines, "Content-Type: application/json");
	if (call->aws_key.token)
		strings_add(
			job->arena, &lines,
			arena_printf(job->arena, "X-Amz-Security-Token: %s", call->aws_key.token));
	if (!call->aws_scope)
		strings_add(job->arena, &lines, "Accept: application/json");
	FOR_EACH_STRING (line, &lines) {
		if (strpbrk(line, "\r\n"))
			return fail(err, EINVAL, "the key has a line break in it; store it again");
		transfer->headers = curl_slist_append(transfer->headers, line);
	}
	return 0;
}

static void configure(const struct call *call, struct transfer *transfer)
{
	const char *file = getenv("SSL_CERT_FILE"), *directory = getenv("SSL_CERT_DIR");
	CURL *curl = transfer->curl;

	curl_easy_setopt(curl, CURLOPT_URL, call->url);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "vault/" VAULT_VERSION);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)CALL_TIMEOUT);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer->received);
	/* libcurl sends a request again if a reused connection dies, and that could make two keys.
	 */
	curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
	if (call->json || call->form)
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
				 call->form ? call->form : buffer_text(&transfer->sent));
	if (call->aws_scope) {
		AUTO_FREE char *scheme = xasprintf("aws:amz:%s", call->aws_scope);
		curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, scheme);
		curl_easy_setopt(curl, CURLOPT_USERNAME, call->aws_key.id);
		curl_easy_setopt(curl, CURLOPT_PASSWORD, call->aws_key.secret);
	}
	if (file && *file)
		curl_easy_setopt(curl, CURLOPT_CAINFO, file);
	if (directory && *directory)
		curl_easy_setopt(curl, CURLOPT_CAPATH, directory);
}

static const char *host_of(struct job *job, const struct call *call)
{
	const char *host = call->url + strlen("https://");
	return arena_copy(job->arena, host, strcspn(host, "/?"));
}

/* Only the error's code is passed on, because its message may quote the key. */
static const char *error_code(struct job *job, const struct call *call)
{
	const json_t *error = json_object_get(call->reply, "error");
	const char *xml = call->text;
	const char *codes[] = {json_string_value(error), json_text_at(error, "code"),
			       json_text_at(error, "type"), xml_take(job, &xml, "Code")};
	const char *letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";

	for (size_t i = 0; i < COUNT_OF(codes); i++)
		if (codes[i] && strlen(codes[i]) <= CODE_MAX &&
		    !codes[i][strspn(codes[i], letters)])
			return codes[i];
	return "";
}

static int send_once(struct job *job, struct call *call, struct transfer *transfer,
		     struct error *err)
{
	long status = 0;

	buffer_cleanup(&transfer->received);
	CURLcode code = curl_easy_perform(transfer->curl);
	if (transfer->received.len > REPLY_MAX)
		return fail(err, EFBIG, "the reply of %s is over 8 MiB; try again later",
			    host_of(job, call));
	if (code != CURLE_OK)
		return fail(err, EHOSTUNREACH, "no answer from %s: %s", host_of(job, call),
			    curl_easy_strerror(code));
	curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
	call->status = (int)status;
	call->text = arena_strdup(job->arena, buffer_text(&transfer->received));
	call->reply = NULL;
	if (json_parse(call->text, strlen(call->text), &call->reply, err) == 0)
		json_array_append_new(job->kept, call->reply);
	return 0;
}

/* Only a rate limit says that nothing was done, so nothing else is repeated. */
static int send_patiently(struct job *job, struct call *call, struct transfer *transfer,
			  struct error *err)
{
	for (int attempt = 1;; attempt++) {
		curl_off_t seconds = 0;

		TRY(send_once(job, call, transfer, err));
		bool limited = call->status == 429 || equal(error_code(job, call), "Throttling");
		if (!limited || attempt == ATTEMPTS)
			return 0;
		curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &seconds);
		if (seconds > LONGEST_PAUSE / SECOND)
			return 0;
		pause_for(MAX(seconds * SECOND, (SECOND / 8) << attempt));
	}
}

int https_call(struct job *job, struct call *call, struct error *err)
{
	AUTO(transfer) transfer = {.curl = curl_easy_init()};

	if (call->json) {
		json_array_append_new(job->kept, call->json);
		json_append(&transfer.sent, call->json);
	}
	if (!starts_with(call->url, "https://"))
		return fail(err, EINVAL, "a provider's address must begin with https://");
	TRY(add_headers(job, call, &transfer, err));
	configure(call, &transfer);
	TRY(send_patiently(job, call, &transfer, err));
	if (call->status / 100 == 2)
		return 0;
	const char *code = error_code(job, call);
	bool rejected = call->status == 401 || call->status == 403;
	return fail(err,
		    rejected              ? EACCES
		    : call->status == 404 ? ENOENT
					  : EREMOTEIO,
		    "%s answered %d%s%s", host_of(job, call), call->status, *code ? " " : "", code);
}

int https_list(struct job *job, const struct call *call, const char *cursor, json_t *items,
	       struct error *err)
{
	for (struct call page = *call;;) {
		TRY(https_call(job, &page, err));
		json_t *data = json_object_get(page.reply, "data");
		if (json_array_extend(items, data) < 0)
			return fail(err, EPROTO, "%s sent no list", host_of(job, call));
		if (!json_is_true(json_object_get(page.reply, "has_more")))
			return 0;
		const char *last =
			json_text_at(json_array_get(data, json_array_size(data) - 1), "id");
		page.url = arena_printf(job->arena, "%s&%s=%s", call->url, cursor,
					url_escape(job, last));
	}
}
