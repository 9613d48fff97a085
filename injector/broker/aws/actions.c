#include "injector/broker/aws/actions.h"

#include "injector/broker/aws/services.h"
#include "injector/broker/aws/sigv4.h"

static int check_action(struct request *request, const char *action, struct objection *objection)
{
	const struct aws_claim *claim = request->aws;
	AUTO(arena) arena = {0};

	/* A server may overlook spaces around the name. */
	action += strspn(action, " \t\r\n");
	action = arena_copy(&arena, action, strcspn(action, " \t\r\n,;"));
	if (!aws_action_gives_credentials(claim->service, action))
		return 0;
	const char *route = arena_printf(&arena, "%s /%s:%.100s", request->head->method,
					 claim->service, action);
	if (strings_contain(&claim->key->binding.allow, route))
		return 0;
	return object(objection, FORBIDDEN, "route",
		      "this action makes or reveals credentials; to allow it, store %s with "
		      "--allow '%s' --allow '* /**'",
		      claim->key->name, route);
}

static int check_form(struct request *request, const char *form, struct objection *objection)
{
	AUTO(arena) arena = {0};
	char *rest = arena_strdup(&arena, form);

	for (bool more = true; more;) {
		AUTO(arena) scratch = {0};
		struct parameter parameter;

		more = parameter_next(&rest, &scratch, &parameter);
		if (more && header_is(parameter.name, "session"))
			TRY(check_action(request, "CreateSession", objection));
		if (more &&
		    (header_is(parameter.name, "action") || header_is(parameter.name, "operation")))
			TRY(check_action(request, parameter.value, objection));
	}
	return 0;
}

/* Each of AWS's protocols names the action in another place. */
int aws_check_head(struct request *request, struct objection *objection)
{
	const struct http_head *head = request->head;
	const char *operation = strstr(request->target.loose, "/operation/");

	for (size_t i = 0; i < head->count; i++) {
		const char *dot = strrchr(head->headers[i].value, '.');
		if (header_is(head->headers[i].name, "x-amz-target"))
			TRY(check_action(request, dot ? dot + 1 : head->headers[i].value,
					 objection));
	}
	TRY(check_action(request, operation ? strrchr(operation, '/') + 1 : request->target.loose,
			 objection));
	return check_form(request, request->target.query ?: "", objection);
}

/* Whether AWS will read a form as the bytes that they are. */
static bool is_plain(const struct http_head *head, const struct buffer *body)
{
	const char *type = http_header(head, "content-type") ?: "";
	const char *charset = strcasestr(type, "charset");

	return !http_header(head, "content-encoding") && !strcasestr(type, "multipart") &&
	       http_header_count(head, "content-type") <= 1 &&
	       (!charset || strcasecmp(charset, "charset=utf-8") == 0) &&
	       (strlen(buffer_text(body)) == body->len ||
		strcasecmp(type, "application/cbor") == 0);
}

int aws_check_body(struct request *request, const struct buffer *body, struct objection *objection)
{
	if (!aws_service_guards_names(request->aws->service))
		return 0;
	if (!is_plain(request->head, body))
		return object(objection, BAD_REQUEST, "encoding",
			      "the action of this request to %s cannot be read; send plain UTF-8",
			      request->aws->service);
	return check_form(request, buffer_text(body), objection);
}
