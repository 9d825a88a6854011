import os
import re
import subprocess

import pytest
from daemons import ROOT, Daemon, need


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_the_package_holds_everything_and_runs_outside_the_checkout(package, folder):
    output("dpkg-deb", "-x", package, folder)
    for path in ("usr/share/pciemon/pciemon.yaml", "usr/share/pciemon/alerts.yaml",
                 "usr/share/pciemon/recording-rules.yaml", "usr/share/doc/pciemon/licenses/libmicrohttpd-dev",
                 "usr/share/pciemon/dashboards/host.json", "usr/share/man/man1/pciemon.1",
                 "usr/share/bash-completion/completions/pciemon", "usr/lib/systemd/system/pciemon.socket"):
        assert (folder / path).stat().st_size > 0
    licenses = folder / "usr/share/doc/pciemon/licenses"
    assert "LESSER GENERAL PUBLIC" in (licenses / "LGPL-2.1").read_text()
    assert "apt-get source libxcrypt=" in (licenses / "SOURCE").read_text()
    assert "/usr/bin/pciemon verify" in (folder / "usr/lib/systemd/system/pciemon-verify.service").read_text()
    assert "ExecStart=/usr/bin/pciemon serve --config /etc/pciemon/pciemon.yaml\n" \
        in (folder / "usr/lib/systemd/system/pciemon.service").read_text()
    assert not [path for path in folder.rglob("*") if "silicon" in path.name or "xeon" in path.name]
    with Daemon(folder / "usr/bin/pciemon", "--demo", cwd="/") as daemon:
        assert daemon.scrape().value("pciemon_counters_up") == 1


# What RHEL 9.0 has, and the newest version of each one's symbols there.
OF_THE_HOST = {"ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libz.so.1",
               "libcap.so.2", "libgnutls.so.30", "libsystemd.so.0"}
NEWEST = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0), "ZLIB": (1, 2, 9),
          "GNUTLS": (3, 7, 0), "LIBSYSTEMD": (249,)}


def test_the_tarball_needs_nothing_newer_than_rhel_9_has(packaged, folder):
    output("tar", "-xf", packaged("TGZ", "tar.gz"), "--strip-components=1", "-C", folder)
    carried = list((folder / "lib/pciemon").iterdir())
    needs = output("objdump", "-p", folder / "bin/pciemon", *carried)
    assert set(re.findall(r"NEEDED +(\S+)", needs)) - {path.name for path in carried} <= OF_THE_HOST
    versions = [(family, tuple(map(int, re.split("[._]", number))))
                for family, number in re.findall(r"(?m)^    0x\w+ 0x\w+ \d+ ([A-Z]+)_([\d._]+)$", needs)]
    assert ("GLIBC", (2, 34)) in versions
    assert not [(family, number) for family, number in versions if family != "HWY" and number > NEWEST[family]]
    assert f"libyaml-cpp.so.0.7 => {folder}/" in output("ldd", folder / "bin/pciemon")
    assert "ExecStart=/usr/local/bin/pciemon serve --config /etc/pciemon/pciemon.yaml\n" \
        in (folder / "lib/systemd/system/pciemon.service").read_text()


def test_rpm_installs_its_package_into_an_empty_root(packaged, folder):
    need("rpmbuild")
    made = packaged("RPM", "rpm")
    required = {line.partition("(")[0] for line in output("rpm", "-qp", "--requires", made).splitlines()}
    assert required <= OF_THE_HOST | {"/bin/sh", "hwdata", "shadow-utils", "rpmlib"}
    assert ".so" not in output("rpm", "-qp", "--provides", made)
    if os.geteuid() != 0:
        pytest.skip("rpm --root takes root")
    output("rpm", "--root", folder, "--install", "--nodeps", "--noscripts", made)
    assert output(folder / "usr/bin/pciemon", "--version").startswith("pciemon ")


def test_installing_twice_keeps_the_users_configuration(binary, folder):
    install = ["cmake", "--install", binary.parents[1], "--prefix", folder]
    output(*install)
    (folder / "etc/pciemon/pciemon.yaml").write_text("# mine")
    output(*install)
    assert (folder / "etc/pciemon/pciemon.yaml").read_text() == "# mine"
    assert f"ExecStart={folder}/bin/pciemon " in (folder / "lib/systemd/system/pciemon.service").read_text()


def commands_and_flags(binary, *command):
    text = output(binary, *command, "--help")
    found = set(re.findall(r"(?m)^  (?:-\w,)?(--[\w.-]+)", text))
    for name in re.findall(r"(?m)^  ([a-z]+) ", text.partition("Subcommands:")[2]):
        found |= {name} | commands_and_flags(binary, *command, name)
    return found


def test_the_man_page_names_every_command_and_flag(binary):
    page = (ROOT / "packaging/pciemon.1").read_text().replace("\\-", "-")
    names = commands_and_flags(binary)
    assert {"serve", "--demo"} <= names
    assert not [name for name in names if name not in page]


@pytest.mark.parametrize("words, expected", [("se", "serve"), ("serve --web.li", "--web.listen-address")])
def test_completion(binary, words, expected):
    script = (f'. {ROOT}/packaging/completion.bash; COMP_WORDS=({binary} {words}); COMP_CWORD={len(words.split())};'
              '_pciemon; echo "${COMPREPLY[@]}"')
    assert output("bash", "-c", script).split() == [expected]
