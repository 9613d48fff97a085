"""The aws command, against a stand-in that verifies each signature."""

import random

import pytest

from standin.aws_api import KEY_ID, SECRET, Aws

HOSTS = ["bucket.s3.eu-west-1.amazonaws.com", "sts.eu-west-1.amazonaws.com", "sts.amazonaws.com"]


@pytest.fixture
def aws(user, standin):
    user.set("AWS_SECRET_ACCESS_KEY", f"{KEY_ID}:{SECRET}", *(f"--host={h}" for h in HOSTS))
    return Aws(standin, *HOSTS)


@pytest.fixture
def shell(user, installed):
    conda = installed / "conda"
    define = f'aws() {{ {conda}/bin/python {conda}/bin/aws --region eu-west-1 "$@"; }}'
    return lambda script, **options: user.sh(f"{define}; {script}", "--read", conda, **options)


def test_a_query_is_signed_and_minting_credentials_is_refused(shell, aws):
    assert "123456789012" in shell("aws sts get-caller-identity").stdout
    assert "/sts:GetSessionToken" in shell("aws sts get-session-token", status=None).stderr


def test_uploads_and_downloads(user, shell, aws):
    small, large = b"hello", random.Random(1).randbytes(20 << 20)
    user.write("small", small)
    user.write("large", large)
    key = "s3://bucket/a b+c=é.txt"
    script = f"""set -e
        aws s3 cp --quiet small '{key}'; aws s3 cp --quiet large s3://bucket/large
        aws s3 cp '{key}' -; curl -s "$(aws s3 presign '{key}')" """
    assert shell(script).stdout == "hellohello"
    assert aws.objects == {"/a b+c=é.txt": small, "/large": large}
