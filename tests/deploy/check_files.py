"""Each file in deploy/, read by the program that it is written for."""

import json
import re
import shutil
import sys

import pytest
import typer

from sette_cli.commands import serve
from sette_cli.local.redis_server import free_port
from sette_service.auth import keyfiles
from sette_service.runtime.settings import Settings
from sette_service.transport.grpc_server import LIVENESS
from tests.deploy.programs import DEPLOY, ROOT, attempt, program, run

PASSWORDS = {"REDIS_PASSWORD": "for-redis", "POSTGRES_PASSWORD": "for-postgres"}
RULE_TESTS = ROOT / "tests" / "deploy" / "alerts_test.yaml"


def compose(**variables):
    options = ("--env-file", "/dev/null", "--file", DEPLOY / "compose.yaml")
    return attempt(program("docker-compose"), *options, "config", "--format", "json", **variables)


@pytest.fixture(scope="module")
def services():
    done = compose(**PASSWORDS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.fixture
def kustomization(tmp_path):
    skip = shutil.ignore_patterns("secrets")
    return shutil.copytree(DEPLOY / "kubernetes", tmp_path / "kubernetes", ignore=skip)


def build(folder):
    if not (folder / "secrets").exists():
        keyfiles.create(folder / "secrets")
        (folder / "secrets" / "stores.env").write_text("SETTE_REDIS=r\nSETTE_ARCHIVE=a\n")
    return run(program("kustomize"), "build", folder)


@pytest.mark.parametrize("missing", PASSWORDS)
def test_compose_has_no_default_password(missing):
    done = compose(**PASSWORDS | {missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr


def test_compose_publishes_only_the_proxy_and_prometheus_on_loopback(services):
    published = {(n, port["host_ip"]) for n, s in services.items() for port in s.get("ports", ())}
    assert published == {("proxy", "127.0.0.1"), ("prometheus", "127.0.0.1")}


def test_compose_gives_the_ring_to_workers_alone_and_the_minting_key_to_nobody(services):
    def holders(key):
        return {n for n, s in services.items() if key in str(s.get("secrets"))}

    assert holders(keyfiles.RING) == {"worker-1", "worker-2"}
    assert holders(keyfiles.TOKEN_PRIVATE) == set()


def test_composes_health_check_tells_a_worker_from_none(services, stack):
    _, _, *check, _ = services["worker-1"]["healthcheck"]["test"]
    assert attempt(sys.executable, *check, stack.addresses[0]).returncode == 0
    assert attempt(sys.executable, *check, f"127.0.0.1:{free_port()}").returncode == 1


def test_every_variable_that_is_set_is_one_that_a_worker_reads():
    app = typer.Typer()
    app.command()(serve.command)
    known = {option.envvar for option in typer.main.get_command(app).params}
    files = (DEPLOY / "Dockerfile", DEPLOY / "compose.yaml", *DEPLOY.glob("kubernetes/*.yaml"))
    named = {name for file in files for name in re.findall(r"SETTE_\w+", file.read_text())}
    assert {"SETTE_REDIS"} < named <= known


def test_kubernetes_has_no_default_secret(kustomization):
    done = attempt(program("kustomize"), "build", kustomization)
    assert done.returncode != 0
    assert "ring.json" in done.stderr


def test_probes_ask_for_names_that_a_worker_serves(kustomization):
    probe = r"(\w+)Probe:\n(?:.*\n)??\s+grpc:\n\s+port: 50051\n\s+service: (.*)"
    asked = dict(re.findall(probe, build(kustomization)))
    assert asked == {"startup": LIVENESS, "liveness": LIVENESS, "readiness": '""'}


def test_a_worker_is_given_time_to_drain(kustomization, services):
    built = build(kustomization)
    pause_s = int(re.search(r'- sleep\n\s+- "(\d+)"', built)[1])
    grace_s = int(re.search(r'SETTE_GRACE\n\s+value: "(\d+)"', built)[1])
    assert int(re.search(r"terminationGracePeriodSeconds: (\d+)", built)[1]) > pause_s + 3 * grace_s
    assert int(services["worker-1"]["stop_grace_period"].removesuffix("s")) > 3 * Settings.grace_s


def test_a_new_key_changes_the_workers_pods_and_the_minting_key_stays_out(kustomization):
    before = build(kustomization)
    keyfiles.add_keys(kustomization / "secrets", signing=True, sealing=True)
    mounted = re.compile(r"secretName: (sette-keys-\w+)")
    assert mounted.search(before)[1] != mounted.search(build(kustomization))[1]
    assert keyfiles.TOKEN_PRIVATE not in before


def test_prometheus_accepts_its_configuration():
    said = run(program("promtool"), "check", "config", DEPLOY / "prometheus" / "prometheus.yml")
    assert "rules found" in said


def test_every_alert_fires_when_it_should():
    run(program("promtool"), "test", "rules", RULE_TESTS)
    alerts = set(re.findall(r"alert: (\w+)", (DEPLOY / "prometheus" / "alerts.yaml").read_text()))
    assert alerts == set(re.findall(r'alertname="(\w+)"', RULE_TESTS.read_text()))
    manual = (ROOT / "docs" / "operators" / "monitoring.md").read_text()
    assert alerts == set(re.findall(r"`(Sette\w+)`", manual))
