"""The alerts and the dashboard of ops/monitoring, and the metrics that are there for them."""

import json
import re
import shutil
from contextlib import closing, contextmanager
from urllib.parse import urlencode

import pytest
import yaml

from calls import call
from manifests import TOPICS, retaining, topic
from metrics import sample, samples
from programs import ROOT, Server, environment, run, wait_until

FOLDER = ROOT / "ops/monitoring"
RULES = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
PAGE = (ROOT / "docs/metrics.md").read_text()


def installed(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def test_each_alert_has_its_cases_and_its_paragraph():
    alerts = [rule["alert"] for rule in RULES]
    assert re.findall(r"^### (\w+)\n\n\w", PAGE, re.MULTILINE) == alerts
    tests = yaml.safe_load((FOLDER / "alerts_test.yaml").read_text())["tests"]
    cases = {(case["alertname"], bool(case["exp_alerts"])) for test in tests for case in test["alert_rule_test"]}
    assert cases == {(alert, fires) for alert in alerts for fires in (True, False)}


def test_promtool_passes_the_cases(folder):
    assert "SUCCESS" in run([installed("promtool"), "test", "rules", FOLDER / "alerts_test.yaml"], environment(folder)).out


@pytest.fixture
def troubled(kedge, sandbox):
    """A daemon with drift that it repairs and drift that it may not, failing writes, rate limits and a pause."""
    config = kedge.write("config.yaml", "configConnectorMetrics: true")
    manifests = kedge.write("manifests/kept.yaml", yaml.safe_dump(topic("kept"))).parent
    daemon = kedge.serve("--resync", "100ms", "--config", config, "--manifests", manifests)
    kedge.apply(retaining("mended", 600, namespace="shop"))
    sandbox.patch(TOPICS + "mended", {"messageRetentionDuration": "900s"})
    sandbox.put(TOPICS + "watched", {})
    sandbox.fault(method="PUT", path="/refused", status=400, count=-1)
    sandbox.fault(method="PUT", path="/limited", status=429)
    sandbox.fault(method="PUT", path="/limited", status=403, reason="rateLimitExceeded")
    sandbox.fault(method="PUT", path="/waiting", status=503, count=-1)
    sandbox.fault(method="PUT", path="/denied", status=403, count=-1)
    watched = retaining("watched", 600, annotations={"kedge/mode": "observe"})
    kedge("apply", "-f", kedge.file(watched, *map(topic, ["refused", "limited", "waiting", "denied"])))
    kedge("pause", "-n", "elsewhere")
    reasons = {"watched": "Drifted", "refused": "UpdateFailed", "denied": "UpdateFailed", "limited": "UpToDate"}
    for name, reason in reasons.items():
        daemon.await_reason(name, reason)
    wait_until(lambda: sample(daemon, "kedge_drift_repaired_total"), "the repair")
    wait_until(lambda: daemon.conditions().get("kept", {}).get("reason") == "UpToDate", "the folder's object")
    wait_until(lambda: sample(daemon, "kedge_manifests_ok"), "the folder to be judged")
    return daemon


def test_what_the_alerts_need_is_counted(kedge, troubled):
    wait_until(lambda: sample(troubled, "kedge_resources_stuck", kind="PubSubTopic") == 2, "two to be stuck")
    assert sample(troubled, "kedge_api_quota_errors_total", service="pubsub.googleapis.com") == 2
    assert sample(troubled, "kedge_writes_total", cause="drift") == 1
    assert sample(troubled, "kedge_writes_total", cause="deletion") == 0
    assert sample(troubled, "kedge_write_loops_total", kind="PubSubTopic") == 0
    ages = ["kedge_oldest_wait_age_seconds", "kedge_oldest_pause_age_seconds"]
    assert all(0 < sample(troubled, age) < 600 for age in ages)
    kedge("resume", "-n", "elsewhere")
    kedge("delete", "pubsubtopic", "waiting", "--wait", "--abandon")
    kedge("delete", "pubsubtopic", "refused", "--wait", "--abandon")
    wait_until(lambda: [sample(troubled, name) for name in [*ages, "kedge_resources_stuck"]] == [0, 0, 1], "them to fall")

    exported = set(re.findall(r"^# TYPE (\w+)", troubled.probe("/metrics")[1], re.MULTILINE))
    assert exported <= set(re.findall(r"^\| `(\w+)` \| (?:gauge|counter|histogram)", PAGE, re.MULTILINE))
    used = set(re.findall(r"kedge_\w+", " ".join(rule["expr"] for rule in RULES)))
    assert used <= {name for name, _, _ in samples(troubled)}

    kind = {"group_version_kind": "PubSubTopic.pubsub.cnrm.cloud.google.com"}
    assert sample(troubled, "configconnector_applied_resources_total", **kind, namespace="shop", status="UpToDate") == 1
    assert sample(troubled, "configconnector_applied_resources_total") == sample(troubled, "kedge_resources")
    for status in ["OK", "ERROR"]:
        assert sample(troubled, "configconnector_reconcile_requests_total", **kind, status=status) >= 1
        assert sample(troubled, "configconnector_reconcile_request_duration_seconds_count", **kind, status=status) >= 1


def test_config_connectors_metrics_are_off_by_default(kedge, daemon):
    kedge.apply(topic("orders"))
    assert "configconnector_" not in daemon.probe("/metrics")[1]


@contextmanager
def scraping(kedge, daemon):
    """Runs Prometheus with the alerts, and gives a function that asks it for the numbers of a panel's query."""
    job = {"job_name": "kedge", "static_configs": [{"targets": [f"127.0.0.1:{daemon.metrics_port}"]}]}
    config = {"global": {"scrape_interval": "250ms"}, "rule_files": [str(FOLDER / "alerts.yaml")], "scrape_configs": [job]}
    flags = [f"--config.file={kedge.file(config)}", "--web.listen-address=127.0.0.1:0", "--storage.tsdb.path=tsdb"]
    words = [installed("prometheus"), *flags, "--scrape.discovery-reload-interval=100ms"]
    with closing(Server(words, environment(kedge.folder), kedge.folder / "prometheus.log")) as prometheus:
        port = int(prometheus.await_log(r'msg="Listening on" address=127\.0\.0\.1:(\d+)')[1])
        prometheus.await_log("Server is ready to receive web requests")

        def numbers(query):
            query = query.replace("$instance", ".+").replace("$__rate_interval", "1m")
            status, answer = call(port, "GET", "/api/v1/query?" + urlencode({"query": query}))
            assert status == 200, (query, answer)
            return [float(series["value"][1]) for series in answer["data"]["result"] if series["value"][1] != "NaN"]

        wait_until(lambda: numbers('up{job="kedge"} == 1'), "a scrape")
        assert len(call(port, "GET", "/api/v1/rules")[1]["data"]["groups"][0]["rules"]) == len(RULES)
        yield numbers


def test_each_panel_gets_data_from_prometheus(kedge, troubled):
    with scraping(kedge, troubled) as numbers:
        kedge.apply(topic("late"))
        for panel in [panel for panel in PANELS if panel["type"] != "row"]:
            assert panel["targets"]
            for target in panel["targets"]:
                wait_until(lambda: numbers(target["expr"]), f"data for {panel['title']}")


def test_the_figures_tell_an_empty_daemon_from_a_dead_one(kedge, daemon):
    figures = [panel for panel in PANELS if panel["type"] == "stat"]
    # Grafana would show it, in green, whenever there is no data.
    assert [panel["title"] for panel in figures if "noValue" in panel["fieldConfig"]["defaults"]] == []
    with scraping(kedge, daemon) as numbers:

        def shown():
            return {panel["title"]: found[0] for panel in figures if (found := numbers(panel["targets"][0]["expr"]))}

        empty = shown()
        assert len(empty) == len(figures)
        assert [empty[title] for title in ("Ready", "Stuck", "In drift", "Folder")] == [0, 0, 0, -1]
        daemon.stop()
        wait_until(lambda: shown() == {"Daemon": 0}, "all other figures to go")


def test_history_names_the_file_that_an_apply_came_from(kedge, troubled):
    [apply] = kedge.history("pubsubtopic", "kept", "apply")
    assert apply["source"]["file"] == "kept.yaml"
    assert f"from kept.yaml in {apply['source']['folder']}" in kedge("history", "--all").out
