"""The manual's links lead somewhere, and its examples work."""
import os
import re
import subprocess

import yaml
from daemons import ROOT, need

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_NO_HARDWARE = re.compile(r"pciemon (.*--(demo|capture)|report|load (stream|roofline))")


def blocks(language, pages=PAGES):
    return [block for page in pages for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())]


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_has_its_file_and_heading():
    links = [(page, *link) for page in (*PAGES, ROOT / "tests/virtual-xeon/README.md")
             for link in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text())]
    assert len(links) > 50
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_every_page_that_the_code_names_exists():
    texts = [path.read_text() for folder in ("lib", "daemon", "config", "packaging", "systemd")
             for path in (ROOT / folder).rglob("*") if path.is_file()]
    named = {name for text in texts for name in re.findall(r"docs/\w+\.md", text)}
    assert named and not [name for name in named if not (ROOT / name).exists()]


def test_the_commands_that_need_no_hardware_run(binary, tmp_path):
    commands = [line for block in blocks("sh") for line in block.splitlines() if NEEDS_NO_HARDWARE.match(line)]
    assert len(commands) >= 8
    for command in commands:
        subprocess.run(command, shell=True, check=True, cwd=tmp_path, timeout=60, stdout=subprocess.DEVNULL,
                       env=os.environ | {"PATH": f"{binary.parent}:{os.environ['PATH']}"})


def test_the_other_commands_have_the_flags_that_are_shown(binary):
    prose = "".join(prose_of(page) for page in PAGES)
    text = "".join(blocks("sh")) + "\n".join(re.findall(r"`([^`]+)`", prose))
    shown = re.findall(r"\bpciemon ((?:load )?[a-z]+)(?!-)\b((?: [^\n#]*?)??)(?: -- |[\n#])", text)
    assert len(shown) > 30
    for command, arguments in shown:
        help_text = subprocess.check_output([binary, *command.split(), "--help"], text=True)
        assert f"Usage: pciemon {command}" in help_text
        assert set(re.findall(r" (--?[a-z][\w.-]*)", arguments)) <= set(re.findall(r"--?[\w.-]+", help_text)), command


def test_the_configurations_are_accepted(binary, tmp_path):
    examples = [block for block in blocks("yaml") if {"busy", "load"} & set(yaml.safe_load(block))]
    assert examples
    for example in examples:
        (tmp_path / "pciemon.yaml").write_text(example)
        subprocess.run([binary, "serve", "--config", tmp_path / "pciemon.yaml", "--check-config"], check=True)


def test_prometheus_accepts_the_queries(tmp_path):
    rules = [{"record": "example", "expr": query} for block in blocks("promql") for query in block.split("\n\n")]
    assert rules
    (tmp_path / "rules").write_text(yaml.dump({"groups": [{"name": "manual", "rules": rules}]}))
    subprocess.run([need("promtool"), "check", "rules", "--lint=none", tmp_path / "rules"], check=True)
