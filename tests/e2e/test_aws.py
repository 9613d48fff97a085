"""The broker signs a task's AWS requests afresh."""

import pytest

from running_task import RunningTask
from standin.aws_api import KEY_ID, SECRET, Aws

S3, STS = "bucket.s3.eu-west-1.amazonaws.com", "sts.amazonaws.com"
IAM, LAMBDA = "iam.amazonaws.com", "lambda.eu-west-1.amazonaws.com"
NAME = "AWS_SECRET_ACCESS_KEY"


@pytest.fixture
def aws(vault, standin):
    """A wildcard would not reach the stand-in's private address."""
    vault.set(NAME, f"{KEY_ID}:{SECRET}", *(f"--host={host}" for host in (S3, STS, IAM, LAMBDA)))
    return Aws(standin, S3, STS, IAM, LAMBDA)


def call(service, url, options="", region="eu-west-1", key="$AWS_ACCESS_KEY_ID") -> str:
    """The task's own signature is never looked at."""
    claim = f"Credential={key}/20270102/{region}/{service}/aws4_request, Signature=0"
    header = f'-H "Authorization: AWS4-HMAC-SHA256 {claim}"'
    return f"curl -s -w ' %{{http_code}}' {header} {options} 'https://{url}'"


@pytest.mark.parametrize("mode", ["", "UNSIGNED-PAYLOAD", "$(printf hi | sha256sum | cut -c-64)"])
def test_an_upload_in_each_payload_mode(vault, aws, mode):
    options = f'-X PUT -d hi -H "x-amz-content-sha256: {mode}" -H "X-Amz-Meta-A:  b   c"'
    assert vault.sh(call("s3", f"{S3}/a%20b//c=d?z=1&z-a=%2F&acl", options)).stdout == " 200"
    assert aws.objects == {"/a b//c=d": b"hi"}


def test_other_services_encode_the_path_twice(vault, aws):
    assert vault.sh(call("lambda", f"{LAMBDA}/functions/arn%3Aaws", "-d {}")).stdout == "{} 200"


def test_a_presigned_url_works_inside(vault, aws, standin):
    aws.objects["/file"] = b"content"
    scope = "%2F20270102%2Feu-west-1%2Fs3%2Faws4_request"
    query = f"versionId=1&X-Amz-Credential=$AWS_ACCESS_KEY_ID{scope}&X-Amz-Signature=0"
    assert vault.sh(f'curl -s "https://{S3}/file?{query}"').stdout == "content"
    assert standin.requests[0].target == "/file?versionId=1"


def test_the_task_has_neither_half_and_rotation_reaches_it(vault, aws):
    task = RunningTask(vault)
    environment = task.run("env | rev")[::-1]
    assert KEY_ID not in environment and SECRET not in environment
    aws.secret, aws.session_token = SECRET[::-1], "madeUpSession//Token+9="
    vault.run("rotate", NAME, input=f"{KEY_ID}:{aws.secret}:{aws.session_token}")
    assert task.run(call("sts", STS, "-d Action=GetCallerIdentity")).endswith(" 200")


def test_each_part_of_the_key_is_masked_in_a_reply(vault, standin):
    session = "madeUpSession//Token+9="
    standin.serve(S3, lambda _, reply: reply.send(f"<a>{SECRET}</a><b>{session}</b>"))
    vault.set(NAME, f"{KEY_ID}:{SECRET}:{session}", "--host", S3)
    vault.sh(call("s3", S3, "-o reply"))
    assert (vault.workspace / "reply").read_text() == f"<a>[vault:{NAME}]</a><b>[vault:{NAME}]</b>"


def test_refusals_say_why_and_nothing_leaves(vault, aws, standin):
    signed_chunks = "-H 'x-amz-content-sha256: STREAMING-AWS4-HMAC-SHA256-PAYLOAD'"
    task = RunningTask(vault)
    for command, words in [
        (call("s3", S3, key="AKIASOMEBODYELSE"), "not this task's"),
        (f"curl -s 'https://{S3}/?AWSAccessKeyId=AKIASOMEBODYELSE'", "not this task's"),
        (call("iam", S3), "is not iam"),
        (call("s3", S3, region="us-east-1"), "is not s3 in us-east-1"),
        (call("s3", S3, signed_chunks), "signed chunks"),
        (call("sts", STS, "-d Action=AssumeRole"), "--allow 'POST /sts:AssumeRole'"),
        (call("sts", f"{STS}/?Action=GetSessionToken"), "reveals credentials"),
        (call("iam", f"{IAM}/?Action=ListUsers", "-d %41ction=Create%41ccessKey"), "reveals"),
        (call("iam", IAM, "-H 'X-Amz-Target: Iam.CreateAccessKey'"), "reveals"),
        (call("iam", IAM, "-F Action=CreateAccessKey"), "cannot be read"),
    ]:
        assert words in task.run(command), command
    assert not standin.requests


def test_an_action_that_is_named_is_allowed(vault, standin):
    Aws(standin, STS)
    routes = ["--allow", "POST /sts:AssumeRole", "--allow", "* /**"]
    vault.set(NAME, f"{KEY_ID}:{SECRET}", "--host", STS, *routes)
    assert vault.sh(call("sts", STS, "-d Action=AssumeRole")).stdout.endswith(" 200")
    assert vault.sh(call("sts", STS, "-d Action=GetSessionToken")).stdout.endswith(" 403")


def test_hosts_scope_a_key_to_a_service_and_region(vault, standin):
    Aws(standin, S3, LAMBDA)
    vault.set(NAME, f"{KEY_ID}:{SECRET}", "--host", S3)
    assert vault.sh(call("s3", S3)).stdout == " 200"
    assert vault.sh(call("lambda", LAMBDA)).stdout.endswith(" 403")
