"""pciemon and Prometheus as child processes on loopback."""
import json
import re
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from scrape import Scrape

ROOT = Path(__file__).resolve().parents[2]
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"nothing came of {condition} in {seconds} s"
        time.sleep(0.1)
    return result


class Child:
    def __init__(self, command, **options):
        self.folder = tempfile.TemporaryDirectory()
        self.log_file = Path(self.folder.name, "log")
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **options)

    def log(self):
        return self.log_file.read_text()

    def wait_for_log(self, pattern):
        def match():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.log())
            assert found or not ended, self.log()
            return found
        try:
            return wait_for(match)
        except AssertionError:
            self.process.kill()
            raise

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.terminate()
        status, log = self.process.wait(timeout=30), self.log()
        self.folder.cleanup()
        assert failure or status == 0, log


class Daemon(Child):
    def __init__(self, binary, *flags, listen="127.0.0.1:0", **options):
        super().__init__([binary, "serve", *([f"--web.listen-address={listen}"] if listen else []), *flags,
                          *([] if "local-socket" in str(flags) else ["--web.local-socket", ""])], **options)
        self.url, self.address, port = self.wait_for_log(r"listening on (https?://(\S+:(\d+)))/").groups()
        self.port = int(port)

    def get(self, path, **headers):
        return HTTP.open(urllib.request.Request(self.url + path, headers=headers), timeout=20)

    def reload(self):
        """Returns what the daemon logged about it."""
        seen = len(self.log())
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: re.search("reloaded the|reload refused", self.log()[seen:]))
        return self.log()[seen:]

    def scrape(self):
        return Scrape(self.get("/metrics").read().decode())


class Prometheus(Child):
    def __init__(self, folder, daemons, rule_files=()):
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(path) for path in rule_files],
            "scrape_configs": [{"job_name": "pciemon", "static_configs": [{"targets": [d.address for d in daemons]}]}],
        }
        (folder / "prometheus.yml").write_text(json.dumps(settings))
        super().__init__([need("prometheus"), f"--config.file={folder}/prometheus.yml",
                          f"--storage.tsdb.path={folder}/data", "--web.listen-address=127.0.0.1:0"])
        self.url = "http://" + self.wait_for_log(r'msg="Listening on" address=(\S+)')[1]
        self.wait_for_log("ready to receive web requests")

    def api(self, path, **parameters):
        query = urllib.parse.urlencode(parameters)
        return json.load(HTTP.open(f"{self.url}/api/v1/{path}?{query}", timeout=20))["data"]

    def query(self, expression):
        return [(row["metric"], float(row["value"][1])) for row in self.api("query", query=expression)["result"]]
