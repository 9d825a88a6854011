import base64
import http.client
import json
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from credentials import SECRET_HASH, make_certificate
from daemons import Daemon

TLS = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n"
CLIENTS = "  client_ca_file: ca.crt\n  client_auth_type: RequireAndVerifyClientCert\n"


@pytest.fixture
def serve(binary, folder):
    make_certificate(folder, "ca")
    make_certificate(folder, "server", "ca")

    def start(web_config):
        (folder / "web.yaml").write_text(web_config)
        return Daemon(binary, "--demo", "--web.config.file", folder / "web.yaml")
    return start


def trusting(folder, authority="ca", client=None):
    context = ssl.create_default_context(cafile=folder / f"{authority}.crt")
    if client:
        context.load_cert_chain(folder / f"{client}.crt", folder / f"{client}.key")
    return context


def status(daemon, context=None, login=None, path="/metrics", **headers):
    connection = (http.client.HTTPSConnection(daemon.address, context=context, timeout=20) if context
                  else http.client.HTTPConnection(daemon.address, timeout=20))
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        assert (b"pciemon_counters_up" in response.read()) == (response.status == 200 and path == "/metrics")
        return response.status
    except (OSError, http.client.HTTPException):
        return "no connection"
    finally:
        connection.close()


def test_tls_and_its_least_version(serve, folder):
    old = trusting(folder)
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    with serve(TLS) as daemon:
        assert [status(daemon, trusting(folder)), status(daemon, old), status(daemon)] == [200, 200, "no connection"]
    with serve(TLS + "  min_version: TLS13") as daemon:
        assert [status(daemon, trusting(folder)), status(daemon, old)] == [200, "no connection"]


@pytest.mark.parametrize("kind, without", [("RequireAndVerifyClientCert", 403), ("VerifyClientCertIfGiven", 200)])
def test_client_certificates(serve, folder, kind, without):
    make_certificate(folder, "client", "ca")
    make_certificate(folder, "web-only", "ca", "serverAuth")
    make_certificate(folder, "stranger")
    with serve(TLS + f"  client_ca_file: ca.crt\n  client_auth_type: {kind}") as daemon:
        assert [status(daemon, trusting(folder, client=name)) for name in ("client", None, "stranger", "web-only")] \
            == [200, without, 403, 403]


def test_the_toolkits_other_keys_take_effect(serve, folder):
    settings = {"tls_server_config": {"cert": (folder / "server.crt").read_text(), "max_version": "TLS12",
                                      "key": (folder / "server.key").read_text(), "min_version": "TLS10",
                                      "cipher_suites": ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"],
                                      "curve_preferences": ["X25519", "CurveP256"],
                                      "prefer_server_cipher_suites": True},
                "http_server_config": {"http2": False, "headers": {"X-Frame-Options": "deny"}}}
    with serve(json.dumps(settings)) as daemon:
        connection = http.client.HTTPSConnection(daemon.address, context=trusting(folder), timeout=20)
        connection.request("GET", "/healthz")
        assert connection.sock.cipher()[:2] == ("ECDHE-ECDSA-AES128-GCM-SHA256", "TLSv1.2")
        assert connection.getresponse().getheader("X-Frame-Options") == "deny"


@pytest.mark.parametrize("allowed, answer", [("127.0.0.1", 200), ("prometheus.example", 403)])
def test_a_client_must_have_an_allowed_name(serve, folder, allowed, answer):
    make_certificate(folder, "client", "ca")
    with serve(TLS + CLIENTS + f"  client_allowed_sans: [{allowed}]") as daemon:
        assert status(daemon, trusting(folder, client="client")) == answer


def test_a_reload_switches_no_protection_off(serve, folder):
    make_certificate(folder, "client", "ca")
    with serve(TLS + CLIENTS + f"basic_auth_users: {{a: {SECRET_HASH}}}") as daemon:
        for text, lost in (("", "TLS"), (TLS, "client certificates"), (TLS + CLIENTS, "passwords")):
            (folder / "web.yaml").write_text(text)
            assert f"it would switch off {lost};" in daemon.reload()
        assert status(daemon, trusting(folder, client="client")) == 401


def test_passwords_guard_every_path(serve):
    with serve(f"basic_auth_users:\n  prometheus: {SECRET_HASH}") as daemon:
        logins = [None, "prometheus:wrong", "other:secret", "prometheus:secret", "prometheus:secret", "prometheus:"]
        assert [status(daemon, login=login) for login in logins] == [401, 401, 401, 200, 200, 401]
        assert [status(daemon, path=path) for path in ("/", "/healthz", "/nothing")] == [401] * 3


def test_a_scraper_gets_in_beside_wrong_passwords_and_during_reloads(serve, folder):
    with serve(f"basic_auth_users: {{a: {SECRET_HASH}}}") as daemon, ThreadPoolExecutor(8) as pool:
        guesses = pool.map(lambda n: status(daemon, login=f"a:guess{n}"), range(300))
        for n in range(5):
            assert status(daemon, login="a:secret") == 200
            (folder / "web.yaml").write_text(f"basic_auth_users: {{a: {SECRET_HASH}, b{n}: {SECRET_HASH}}}")
            daemon.reload()
        assert {401} <= set(guesses) <= {401, 429, "no connection"}


def test_a_reload_brings_a_new_certificate_and_refuses_a_broken_one(serve, folder):
    with serve(TLS) as daemon:
        make_certificate(folder, "new-ca")
        make_certificate(folder, "server", "new-ca")
        daemon.reload()
        assert [status(daemon, trusting(folder, name)) for name in ("new-ca", "ca")] == [200, "no connection"]
        (folder / "server.key").write_text((folder / "ca.key").read_text())
        assert "reload refused" in daemon.reload()
        assert status(daemon, trusting(folder, "new-ca")) == 200


@pytest.mark.parametrize("text, cause", [
    ("rate_limit: {}", "web.yaml:1: unknown key 'rate_limit'"),
    (TLS + "  cipher_suites: [TLS_RSA_WITH_RC4_128_SHA]", "web.yaml:4: tls_server_config.cipher_suites: expected a"),
    (TLS + "  client_allowed_sans: [a]", "needs a 'client_auth_type' that verifies"),
    (TLS + "  client_auth_type: RequireAnyClientCert", "expected one of NoClientCert"),
    (TLS + "  client_ca_file: ca.crt", "must be given together"),
    (TLS + "  client_ca_file: ca.key\n  client_auth_type: VerifyClientCertIfGiven", "holds no PEM certificate"),
    (TLS.replace("server.key", "ca.key"), "not a PEM certificate and its unencrypted key"),
    (TLS.replace("server.key", "absent"), "web.yaml:3: tls_server_config.key_file: cannot open"),
    ("basic_auth_users: {a: hunter2}", "expected a bcrypt hash"),
])
@pytest.mark.usefixtures("serve")
def test_what_is_not_supported_is_refused(binary, folder, text, cause):
    (folder / "web.yaml").write_text(text)
    result = subprocess.run([binary, "serve", "--check-config", "--web.config.file", folder / "web.yaml"],
                            capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert cause in result.stderr and "hunter2" not in result.stderr


def test_an_oversized_request_is_refused(serve):
    with serve("") as daemon:
        assert status(daemon, Padding="x" * 20000) in (431, "no connection")
        assert status(daemon, Padding="x" * 4000) == 200


def test_a_scrape_is_served_beside_more_idle_and_slow_connections_than_the_limit(serve):
    with serve("") as daemon:
        held = [socket.create_connection(("127.0.0.1", daemon.port), timeout=20) for _ in range(600)]
        for slow in held[-50:]:
            slow.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\nX-Slow: a")
        assert status(daemon) == 200
        assert held[0].recv(1) == b"", "the longest idle one made room"
        for connection in held:
            connection.close()
