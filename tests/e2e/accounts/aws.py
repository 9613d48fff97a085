"""IAM and STS. Every request's signature is verified."""

import hashlib
import hmac
import json
import re
import time
from urllib.parse import parse_qsl

from accounts.account import Account, Refusal, require

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
)


def signature_of(request, secret: str, scope: str, signed: str) -> str:
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in signed.split(";"))
    canonical = f"POST\n/\n\n{headers}\n{signed}\n{hashlib.sha256(request.body).hexdigest()}"
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    text = f"AWS4-HMAC-SHA256\n{request.headers['X-Amz-Date']}\n{scope}\n{digest}"
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def xml(**elements) -> str:
    return "".join(f"<{name}>{text}</{name}>" for name, text in elements.items())


class AWS(Account):
    hosts = ("iam.amazonaws.com", "sts.us-east-1.amazonaws.com", "sts.eu-west-1.amazonaws.com")
    variable, admin_variable = "AWS_SECRET_ACCESS_KEY", "AWS_ADMIN"
    admin = "AKIAMADEUPADMIN:made/up+admin"
    flags = ()

    def add_key(self, name="deploy", **fields):
        key = super().add_key(name, **{"created": time.strftime("%FT%TZ", time.gmtime())} | fields)
        key.id = "AKIA" + key.id.upper()
        key.value = f"{key.id}:{key.value}"
        return key

    def verify(self, request) -> str:
        """Gives the caller's user name."""
        id, scope, signed, signature = AUTHORIZATION.fullmatch(
            request.headers["Authorization"]
        ).groups()
        service, *region = request.host.split(".")[:-2]
        require(scope.endswith(f"/{''.join(region) or 'us-east-1'}/{service}/aws4_request"), 403)
        require({"host", "x-amz-date"} <= set(signed.split(";")), 403)
        value = next((v for v in [self.admin, *self.values] if v.startswith(f"{id}:")), "")
        if value != self.admin:
            require(not self.authenticate(value, 403).fields.get("inactive"), 403)
        expected = signature_of(request, value.split(":")[1], scope, signed)
        require(signature == expected, 403, "SignatureDoesNotMatch")
        return "admin" if value == self.admin else self.key_with(id).name

    def assume_role(self, form):
        require(re.fullmatch(r"[\w+=,.@-]{2,64}", form["RoleSessionName"]))
        require(900 <= int(form["DurationSeconds"]) <= 3600, 400, "ValidationError")
        require(json.loads(form.get("Policy", "true")))
        id, secret = self.add_key("session", **form).value.split(":")
        return xml(Credentials=xml(AccessKeyId=id, SecretAccessKey=secret, SessionToken="to/ken="))

    def manage_keys(self, user, form):
        keys = [key for key in self.keys if key.name == user]
        if form["Action"] == "ListAccessKeys":
            listed = (xml(AccessKeyId=key.id, CreateDate=key.fields["created"]) for key in keys)
            return "".join(xml(member=member) for member in listed)
        if form["Action"] == "CreateAccessKey":
            require(len(keys) < 2, 409, "LimitExceeded")
            id, secret = self.add_key(user).value.split(":")
            return xml(AccessKey=xml(AccessKeyId=id, SecretAccessKey=secret))
        key = self.key_with(form["AccessKeyId"])
        require(key in keys or form["Action"] == "GetAccessKeyLastUsed", 404, "NoSuchEntity")
        if form["Action"] == "UpdateAccessKey":
            key.fields["inactive"] = form["Status"] == "Inactive"
        if form["Action"] == "DeleteAccessKey":
            self.keys.remove(key)
        return xml(UserName=key.name)

    def answer(self, request):
        caller = self.verify(request)
        form = dict(parse_qsl(request.body.decode()))
        match request.host[:3], form["Version"], form["Action"]:
            case "sts", "2011-06-15", "GetCallerIdentity":
                return xml(UserId=caller)
            case "sts", "2011-06-15", "AssumeRole" if caller == "admin":
                return self.assume_role(form)
            case "iam", "2010-05-08", _ if caller == "admin" or "UserName" not in form:
                return self.manage_keys(form.get("UserName", caller), form)
        raise Refusal(403, "AccessDenied")

    def refuse(self, request, reply, refusal):
        status, code = (
            (400, "Throttling") if refusal.status == 429 else (refusal.status, refusal.code)
        )
        reply.send(xml(Error=xml(Code=code)), status)
