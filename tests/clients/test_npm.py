"""npm, with a private registry."""

import io
import json
import tarfile

REGISTRY = "npm.example.com"
TOKEN = "made-up-npm-token-Qe5Bv8Js2Kx7"
MANIFEST = {"name": "@acme/tool", "version": "1.0.0"}


def package() -> bytes:
    archive, manifest = io.BytesIO(), json.dumps(MANIFEST).encode()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        member = tarfile.TarInfo("package/package.json")
        member.size = len(manifest)
        tar.addfile(member, io.BytesIO(manifest))
    return archive.getvalue()


def registry(request, reply):
    if request.headers["Authorization"] != f"Bearer {TOKEN}":
        reply.json({"error": "unauthorized"}, 401)
    elif request.path.endswith(".tgz"):
        reply.send(package())
    else:
        version = MANIFEST | {"dist": {"tarball": f"https://{REGISTRY}/tool-1.0.0.tgz"}}
        reply.json(MANIFEST | {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}})


def test_install_from_a_private_registry(user, standin):
    standin.serve(REGISTRY, registry)
    user.set("NPM_TOKEN", TOKEN, "--host", REGISTRY, "--allow", "GET /**")
    user.write("package.json", "{}")
    user.write(
        ".npmrc", f"@acme:registry=https://{REGISTRY}/\n//{REGISTRY}/:_authToken=${{NPM_TOKEN}}\n"
    )
    user.run("exec", "--", "npm", "install", "--no-audit", "@acme/tool")
    installed = user.workspace / "node_modules/@acme/tool/package.json"
    assert json.loads(installed.read_text()) == MANIFEST
