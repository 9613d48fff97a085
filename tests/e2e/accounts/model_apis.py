"""The key management of OpenAI, OpenRouter and Anthropic."""

import re

from accounts.account import Account, Refusal, bearer, json_body, page_of, require


class OpenAI(Account):
    hosts = ("api.openai.com",)
    prefix = "sk-svcacct-"
    variable, admin_variable, admin = "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "sk-admin-made-up"
    flags = ("--param", "scope=all")
    free_url = "https://api.openai.com/v1/models"

    def listed(self, key):
        owner = {"type": "service_account", "service_account": {"id": "svc_1"}}
        hint = f"{key.value[:6]}...{key.value[-4:]}"
        return {"id": key.id, "name": key.name, "redacted_value": hint, "owner": owner} | key.fields

    def answer(self, request):
        if request.path == "/v1/models":
            self.authenticate(bearer(request))
            return {"data": []}
        require(bearer(request) == self.admin, 401, "invalid_api_key")
        after = request.query.get("after")
        match request.method, request.path.removeprefix("/v1/organization/").split("/"):
            case "GET", ["projects"]:
                return page_of([{"id": "proj_0"}, {"id": "proj_1"}], after)
            case "GET", ["projects", project, "api_keys"]:
                return page_of([self.listed(k) for k in self.keys if project == "proj_1"], after)
            case "POST", ["projects", "proj_1", "service_accounts", "svc_1", "api_keys"]:
                key = self.add_key(
                    **json_body(request, "name scopes expires_in_seconds spend_limit")
                )
                return {"id": key.id, "value": key.value}
            case "DELETE", ["projects", "proj_1", "api_keys", id]:
                self.keys.remove(self.key_with(id))
                return {"id": id, "deleted": True}
        raise Refusal(404)


class OpenRouter(Account):
    hosts = ("openrouter.ai",)
    prefix = "sk-or-v1-"
    variable, admin_variable = "OPENROUTER_API_KEY", "OPENROUTER_MANAGEMENT_KEY"
    admin = "sk-or-v1-made-up-management"
    flags = ()

    def listed(self, key):
        hint = f"{key.value[:12]}...{key.value[-4:]}"
        limits = {"limit": None, "limit_remaining": key.fields.get("limit"), "limit_reset": None}
        return {"hash": key.id, "name": key.name, "label": hint} | limits | key.fields

    def create(self, request):
        fields = json_body(request, "name limit limit_reset expires_at include_byok_in_limit")
        expiry = fields.get("expires_at")
        require("name" in fields)
        require(not expiry or re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", expiry))
        key = self.add_key(**fields)
        return {"key": key.value, "data": self.listed(key)}

    def answer(self, request):
        if request.path == "/api/v1/key":
            return {"data": self.listed(self.authenticate(bearer(request)))}
        require(bearer(request) == self.admin, 401)
        match request.method, request.path.removeprefix("/api/v1/").split("/"):
            case "GET", ["keys"]:
                start = int(request.query.get("offset", 0))
                return {"data": [self.listed(key) for key in self.keys[start : start + 2]]}
            case "POST", ["keys"]:
                return self.create(request)
            case "DELETE", ["keys", id]:
                self.keys.remove(self.key_with(id))
                return {"deleted": True}
        raise Refusal(404)


class Anthropic(Account):
    hosts = ("api.anthropic.com",)
    prefix = "sk-ant-api03-"
    variable, admin_variable = "ANTHROPIC_API_KEY", "ANTHROPIC_ADMIN_KEY"
    admin = "sk-ant-admin01-made-up"

    def listed(self, key):
        return {"id": key.id, "partial_key_hint": f"{key.value[:16]}...{key.value[-4:]}"}

    def answer(self, request):
        require(request.headers["x-api-key"] == self.admin, 401)
        require(request.headers["anthropic-version"])
        match request.method, request.path.removeprefix("/v1/organizations/").split("/"):
            case "GET", ["api_keys"]:
                return page_of(list(map(self.listed, self.keys)), request.query.get("after_id"))
            case "POST", ["api_keys", id]:
                require(json_body(request, "status") == {"status": "inactive"})
                self.keys.remove(self.key_with(id))
                return {"id": id, "status": "inactive"}
        raise Refusal(404)
