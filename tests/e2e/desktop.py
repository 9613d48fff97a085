"""A private session bus, with gnome-keyring on it."""

from driver import wait_until

SERVICE = "org.freedesktop.secrets"
PROMPTER = "org.gnome.keyring.SystemPrompter"
PASSWORD = "made-up password"
# It names no service directory, so the bus starts nothing by itself.
BUS = """<busconfig><type>session</type><listen>unix:path={}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


class Desktop:
    def __init__(self, vault, name):
        self.vault = vault
        self.directory = vault.mkdir(vault.root / name)
        config = vault.write(self.directory / "bus.conf", BUS.format(self.directory / "bus"))
        bus = vault.spawn(["dbus-daemon", "--config-file", config, "--print-address"])
        vault.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()

    def call(self, *words):
        return self.vault.host("dbus-send", "--print-reply", *words, status=None).stdout

    def call_keyring(self, method, argument):
        name = f"org.freedesktop.Secret.Service.{method}"
        return self.call(f"--dest={SERVICE}", "/org/freedesktop/secrets", name, argument)

    def start_keyring(self):
        argv = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        self.keyring = self.vault.spawn(argv, env={"HOME": self.directory})
        self.keyring.stdin.write(PASSWORD)
        self.keyring.stdin.close()
        wait_until(lambda: "login" in self.call_keyring("ReadAlias", "string:default"))
        return self

    def start_prompter(self):
        """GNOME's own password dialog, on a screen that nobody sees."""
        screen = self.vault.spawn(["Xvfb", "-displayfd", "1", "-nolisten", "unix", "-nolock"])
        self.display = {"DISPLAY": f":{screen.stdout.readline().strip()}", "NO_AT_BRIDGE": "1"}
        self.vault.spawn(["/usr/libexec/gcr-prompter"], env=self.display | {"GCR_PERSIST": "1"})
        bus = "org.freedesktop.DBus"
        wait_until(lambda: PROMPTER in self.call(f"--dest={bus}", "/", f"{bus}.ListNames"))

    def answer_dialog(self, text):
        find = "search --sync --onlyvisible --class gcr-prompter windowfocus --sync".split()
        self.vault.host("xdotool", *find, env=self.display)
        self.vault.host("xdotool", "type", text, env=self.display)
        self.vault.host("xdotool", "key", "Return", env=self.display)

    def lock(self):
        self.call_keyring("Lock", "array:objpath:/org/freedesktop/secrets/collection/login")
