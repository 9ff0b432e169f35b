"""`kedge history --html`, in Chromium."""

import json
import re
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest

from browser import Browser
from manifests import TOPICS, retaining, topic
from programs import wait_until

MARKUP = "</script><!--<script>window.ran=1</script><img src=x onerror='window.ran=1'>\"{data}&amp;"
UNSEEN = "a\u2028b\u202ec\x1bd\x7fe\x85f"
SPELT = "aU+2028bU+202EcU+001BdU+007FeU+0085f"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("b"))) as running:
        yield running


@pytest.fixture
def show(kedge, browser):
    """Opens a page, which must then neither complain nor ask for anything."""
    opened = []

    def show_page(html):
        opened.append(kedge.write(f"page-{len(opened)}.html", html))
        browser.resize(1100, 800)
        browser.open(opened[-1])

    yield show_page
    assert browser.told("Log.entryAdded", "Runtime.exceptionThrown") == []
    urls = [each["request"]["url"] for each in browser.told("Network.requestWillBeSent")]
    # The browser's own icons for a date field are data: URLs.
    assert [url for url in urls if not url.startswith("data:")] == [opened[-1].as_uri()]


def test_the_timeline_its_filters_and_its_keys(kedge, sandbox, browser, show):
    kedge.serve("--resync", "100ms")
    kedge.apply(retaining("orders", 600), topic("audit", namespace="shop"))
    sandbox.patch(TOPICS + "orders", {"messageRetentionDuration": "900s"})
    wait_until(lambda: [w["outcome"]["result"] for w in kedge.history("pubsubtopic", "orders", "write")] == ["done"] * 2, "the repair")
    sandbox.fault(method="PATCH", status=400, message="too long", count=-1)
    kedge.apply(retaining("orders", 700), status=1)
    show(kedge("history", "--all", "--html").out)
    assert browser.texts("#totals dd") == ["3", "1", "4", "1"]
    assert browser.texts(".result") == ["done", "done", "done", "failed"]
    assert browser.texts(".write del") == ['"900s"', '"600s"']
    assert browser.texts(".write ins")[-2:] == ['"600s"', '"700s"']
    everything = browser.texts(".type")
    assert "read" not in everything

    browser.press("/", *"900s", "Enter")
    assert browser.texts(".said") == ["update to repair drift"]
    browser.press("Escape")
    assert browser.texts(".type") == everything
    browser.click("#types .call")
    browser.click("#types .status")
    assert set(browser.texts(".type")) == {"start", "apply", "drift", "write", "read", "answer"}
    browser.click("#reset")
    browser.fill("object", "PubSubTopic shop/audit")
    assert set(browser.texts(".subject")) == {"PubSubTopic shop/audit "}
    browser.click("#reset")
    browser.click("#failed")
    assert "too long" in browser.texts(".why")[0]
    browser.press("j", "j", "k", "Enter")
    assert wait_until(lambda: browser.texts(".write[open] dd"), "the details")[2].startswith("PATCH https://pubsub.")

    colours = set()
    for scheme in ["dark", "light"]:
        browser.prefer(scheme)
        colours.add(browser("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2
    browser.resize(320, 600)
    assert browser("document.documentElement.scrollWidth") <= 320


def test_text_stays_text(kedge, daemon, sandbox, browser, show):
    kedge.apply(topic("orders"))
    sandbox.fault(method="PATCH", status=400, message=MARKUP + "\u202e", count=-1)
    kedge.apply(topic("orders", labels={"a": "b"}, annotations={"a": MARKUP, "b": UNSEEN}), status=1)
    kedge("pause", "--reason", MARKUP)
    show(kedge("history", "pubsubtopic", "orders", "--html").out)
    assert browser.texts("h1") == ["PubSubTopic orders"]
    assert json.dumps(MARKUP) in browser.texts(".apply ins")
    assert '"' + SPELT.replace("U+001B", "\\u001b") + '"' in browser.texts(".apply ins")
    assert MARKUP + "U+202E" in browser.texts(".why")[0]
    assert "</script><!--" in browser.texts(".other .said")[0]
    assert browser("[window.ran ?? 0, document.images.length, document.scripts.length]") == [0, 0, 2]


def test_the_policy_refuses_a_script_that_is_not_the_pages_own(kedge, daemon, browser):
    html = kedge("history", "--all", "--html").out
    browser.open(kedge.write("page.html", html.replace("</body>", "<script>window.ran = 1</script></body>")))
    assert browser("window.ran ?? 0") == 0
    assert browser.texts(".type") == ["start"]


def test_thousands_of_events_over_days(kedge, daemon, browser, show):
    kedge.apply(retaining("orders", 600))
    history = kedge("history", "--all", "-o", "json").json
    [write] = [event for event in history["events"] if event["type"] == "write"]
    write["changes"] = [{"path": "script", "from": "one\n" + "x" * 50 + "\nthree", "to": "one\ntwo\nthree"}]
    write["changes"].append({"path": "size", "from": None, "to": 2**63 - 1})
    start = datetime(2030, 1, 1, tzinfo=timezone.utc)
    history["events"] = [{**write, "seq": n, "time": (start + timedelta(minutes=n)).isoformat()} for n in range(7200)]
    data = re.compile(r'(?<=type="application/json">).*(?=</script>)')
    show(data.sub(lambda _: json.dumps(history), kedge("history", "--all", "--html").out))
    assert browser.texts("#count") == ["7,200 of 7,200 events"]
    assert browser.texts(".event:first-child del, .event:first-child ins") == ["x" * 50, "two", str(2**63 - 1)]
    assert browser.texts("time")[0] == "19:00:00"
    drawn = len(browser.texts(".event"))
    assert drawn < 1000
    browser("scrollTo(0, document.body.scrollHeight)")
    wait_until(lambda: len(browser.texts(".type")) > drawn, "more rows")
    browser("scrollTo(0, 0)")

    browser.drag("#chart", 0.505, 0.999)
    assert browser.texts("#count") == ["3,600 of 7,200 events"]
    browser.click("#utc")
    browser.fill("from", "2030-01-02T23:59")
    browser.fill("to", "2030-01-03T00:01")
    browser.click("#newest")
    assert browser.texts("time") == ["00:01:00", "00:00:00", "23:59:00"]
    assert len(browser.texts("h2")) == 2
