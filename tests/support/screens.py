"""A real terminal, and a real browser."""
import os
import re
import shlex
import subprocess

from daemons import need, wait_for


class Terminal:
    def __init__(self, folder):
        self.tmux = [need("tmux"), "-u", "-S", str(folder / "tmux"), "-f", "/dev/null"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.do("kill-server")

    def do(self, *arguments):
        return subprocess.check_output([*self.tmux, *arguments], text=True, env=os.environ | {"LC_ALL": "C.UTF-8"})

    def start(self, *command, columns=80):
        self.do("new-session", "-d", "-x", str(columns), "-y", "24",
                f"{shlex.join(map(str, command))}; echo ended with $?; sleep 60")

    def shows(self, pattern, *options):
        def screen():
            text = self.do("capture-pane", "-p", *options)
            return re.search(pattern, text) and text
        return wait_for(screen)


def page_of(daemon, folder):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--no-proxy-server", f"--user-data-dir={folder}/browser",
             "--virtual-time-budget=2500", "--dump-dom"] + ["--no-sandbox"] * (os.geteuid() == 0)
    page = subprocess.run([need("chromium"), *flags, daemon.url], capture_output=True, text=True, check=True).stdout
    return page.partition("<script>")[0]
