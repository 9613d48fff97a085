#include "injector/broker/aws/services.h"

#include <fnmatch.h>

static const char *const domains[] = {".amazonaws.com", ".amazonaws.com.cn", ".api.aws", ".on.aws"};

/* "LABEL/SERVICE", for services that sign under a name unlike that in their hosts. */
static const char *const renamed[] = {
	"*marketplace/aws-marketplace",
	"appconfigdata/appconfig",
	"appstream2/appstream",
	"cloudhsmv2/cloudhsm",
	"cloudsearchdomain/cloudsearch",
	"connect/execute-api",
	"contact-lens/connect",
	"email/ses",
	"forecastquery/forecast",
	"ivsrealtime/ivs",
	"mail-manager/ses",
	"memory-db/memorydb",
	"migrationhub-config/mgh",
	"oidc/sso-oauth",
	"pinpoint/mobiletargeting",
	"pinpoint/sms-voice",
	"queue/sqs",
};

/* Extended shell patterns. */
static const struct {
	const char *service, *actions;
} guarded[] = {
	{"sts", "!(GetCallerIdentity|GetAccessKeyInfo|DecodeAuthorizationMessage|/)"},
	{"iam", "@(CreateAccessKey|@(Create|Update)LoginProfile|ChangePassword|"
		"@(Create|Reset)ServiceSpecificCredential|CreateVirtualMFADevice|"
		"Upload@(SSHPublicKey|SigningCertificate)|UpdateAssumeRolePolicy)"},
	{"secretsmanager", "?(Batch)GetSecretValue"},
	{"ecr", "GetAuthorizationToken"},
	{"ecr-public", "GetAuthorizationToken"},
	{"codeartifact", "/v1/authorization-token"},
	{"ec2", "@(CreateKeyPair|GetPasswordData)"},
	{"eks-auth", "*/assume-role-for-pod-identity"},
	{"cognito-identity", "@(GetCredentialsForIdentity|GetOpenIdToken*)"},
	{"redshift", "GetClusterCredentials*"},
	{"redshift-serverless", "GetCredentials"},
	{"lightsail", "@(Create@(BucketAccessKey|KeyPair|ContainerServiceRegistryLogin)|"
		      "DownloadDefaultKeyPair|GetInstanceAccessDetails|*MasterUserPassword)"},
	{"s3", "/v20180820/accessgrantsinstance/dataaccess"},
	{"s3express", "CreateSession"},
};

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool label_names(const char *label, const char *service)
{
	AUTO_FREE char *pair = xasprintf("%s/%s", label, service);

	for (size_t i = 0; i < COUNT_OF(renamed); i++)
		if (matches(renamed[i], pair))
			return true;
	/* As in bedrock-runtime and s3-fips; or iot for iotdata. */
	return (starts_with(label, service) && label[strlen(service)] == '-') ||
	       strncasecmp(service, label, strlen(label)) == 0 || ends_with(label, service);
}

/* Only the last labels are AWS's choice: those before them can be a bucket's name. */
static bool labels_serve(const struct strings *labels, const char *service, const char *region)
{
	for (size_t i = labels->count; i-- > 0;) {
		const char *label = labels->items[i];

		if (matches("@(dualstack|vpce|global|us-gov)", label))
			continue;
		if (!matches("@([a-z][a-z]|eusc)-[a-z]*-[0-9]", label))
			return label_names(label, service);
		if (!equal(label, region))
			return false;
	}
	return false;
}

bool aws_host_serves(const char *host, const char *service, const char *region)
{
	AUTO(arena) arena = {0};

	for (size_t i = 0; i < COUNT_OF(domains); i++) {
		if (!ends_with(host, domains[i]))
			continue;
		struct strings labels = strings_split(
			&arena, arena_copy(&arena, host, strlen(host) - strlen(domains[i])), ".");
		return labels_serve(&labels, service, region);
	}
	return true;
}

static const char *guarded_actions(const char *service)
{
	for (size_t i = 0; i < COUNT_OF(guarded); i++)
		if (strcasecmp(guarded[i].service, service) == 0)
			return guarded[i].actions;
	return NULL;
}

bool aws_service_guards_names(const char *service)
{
	const char *actions = guarded_actions(service);

	return actions && !strchr("/*", *actions);
}

bool aws_action_gives_credentials(const char *service, const char *action)
{
	const char *actions = guarded_actions(service);

	return actions && matches(actions, action);
}
