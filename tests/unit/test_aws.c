/* Signature Version 4, and what is known of AWS's hosts and actions. */
#include "tests/unit/unit.h"

#include <glob.h>

#include "base/io.h"
#include "injector/broker/aws/services.h"
#include "injector/broker/aws/sigv4.h"

static char *file_text(const char *directory, const char *name, struct arena *arena)
{
	AUTO(buffer) file = {0};
	struct error err;

	assert_ok(read_file(arena_printf(arena, "%s/%s", directory, name), 1 << 20, &file, &err));
	return arena_strdup(arena, buffer_text(&file));
}

/* Signs the request without its Authorization header, which must come out the same. */
static void check_vector(const char *directory)
{
	AUTO(arena) arena = {0};
	json_auto_t *context = json_loads(file_text(directory, "context.json", &arena), 0, NULL);
	const json_t *credentials = json_object_get(context, "credentials");
	bool omits_token = json_is_true(json_object_get(context, "omit_session_token"));
	char *body = file_text(directory, "header-signed-request.txt", &arena), *line = NULL;
	struct sigv4_request request = {.method = strsep(&body, " "), .time = "20150830T123600Z"};
	struct header headers[16];
	const char *expected = "";

	for (char *fold = body; (fold = strstr(fold, "\n "));)
		*fold = ' ';
	char *target = strsep(&body, "\n");
	*strrchr(target, ' ') = '\0';
	request.path = strsep(&target, "?");
	request.query = target ?: "";
	while ((line = strsep(&body, "\n")) && *line) {
		const char *name = strsep(&line, ":");
		if (equal(name, "Authorization"))
			expected = line;
		else if (!omits_token || !equal(name, "X-Amz-Security-Token"))
			headers[request.header_count++] = (struct header){name, line};
	}
	request.headers = headers;
	request.exact_path = json_is_false(json_object_get(context, "normalize"));
	request.payload_hash = sigv4_hash(body ?: "", strlen(body ?: ""), &arena);
	request.region = json_text_at(context, "region");
	request.service = json_text_at(context, "service");

	const struct aws_key key = {json_text_at(credentials, "access_key_id"),
				    json_text_at(credentials, "secret_access_key")};
	if (!equal(sigv4_authorization(&request, &key, &arena), expected))
		fail_test("%s", directory);
}

TEST(the_published_vectors_pass)
{
	AUTO_FREE char *pattern = xasprintf("%s/sigv4/v4/*", getenv("VAULT_TEST_DATA") ?: "");
	CLEANUP(globfree) glob_t found = {0};

	if (glob(pattern, 0, NULL, &found) != 0)
		skip();
	assert_int_equal(found.gl_pathc, 38);
	for (size_t i = 0; i < found.gl_pathc; i++)
		check_vector(found.gl_pathv[i]);
}

TEST(a_host_serves_one_service_in_one_region)
{
	static const struct {
		const char *host, *service;
		bool serves;
	} cases[] = {
		{"s3.amazonaws.com", "s3", true},
		{"a.b.s3.dualstack.eu-west-1.amazonaws.com", "s3", true},
		{"bucket.s3-eu-west-1.amazonaws.com", "s3", true},
		{"api.ecr.eu-west-1.amazonaws.com", "ecr", true},
		{"bedrock-runtime.eu-west-1.amazonaws.com", "bedrock", true},
		{"email.eu-west-1.amazonaws.com", "ses", true},
		{"x.lambda-url.eu-west-1.on.aws", "lambda", true},
		{"minio.example.com", "s3", true},
		{"s3.us-east-2.amazonaws.com", "s3", false},
		{"s3.us-gov-west-1.amazonaws.com", "s3", false},
		{"sts.s3.eu-west-1.amazonaws.com", "sts", false},
		{"sts.amazonaws.com", "s3", false},
		{"sts.amazonaws.com", "st", false},
		{"x.execute-api.eu-west-1.amazonaws.com", "iam", false},
		{"s3-1.eu-west-1.elb.amazonaws.com", "s3", false},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (aws_host_serves(cases[i].host, cases[i].service, "eu-west-1") !=
		    cases[i].serves)
			fail_test("%s as %s", cases[i].host, cases[i].service);
}

TEST(actions_that_give_credentials_are_known)
{
	assert_true(aws_action_gives_credentials("sts", "AnActionOfNextYear"));
	assert_true(aws_action_gives_credentials("iam", "createaccesskey"));
	assert_true(aws_action_gives_credentials("secretsmanager", "BatchGetSecretValue"));
	assert_false(aws_action_gives_credentials("sts", "GetCallerIdentity"));
	assert_false(aws_action_gives_credentials("iam", "ListAccessKeys"));
	assert_false(aws_action_gives_credentials("sqs", "GetSecretValue"));
}

RUN_TESTS(cmocka_unit_test(the_published_vectors_pass),
	  cmocka_unit_test(a_host_serves_one_service_in_one_region),
	  cmocka_unit_test(actions_that_give_credentials_are_known))
