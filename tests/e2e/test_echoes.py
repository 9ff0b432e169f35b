"""However an error quotes a secret, it is not stored or shown."""

import base64
import html
import json
from urllib.parse import quote

from manifests import manifest

PASSWORD = "Zq1secret=\u00e9>?? w0rd"


def in_base64(before):
    return lambda secret: base64.b64encode(f'{before}"{secret}"}}'.encode()).decode()


def refusal(kedge, sandbox, password, message):
    sandbox.fault(status=400, message=message, method="POST", path="/users", count=-1)
    sql = "sql.cnrm.cloud.google.com/v1beta1"
    instance = manifest(sql, "SQLInstance", "db", databaseVersion="POSTGRES_16", region="us-central1")
    instance["spec"]["settings"] = {"tier": "db-f1-micro"}
    user = manifest(sql, "SQLUser", "app", instanceRef={"name": "db"}, password={"value": password})
    kedge.apply(instance, user, status=1)
    return kedge("get", "sqluser", "app", "-o", "json").json["status"]["conditions"][0]["message"]


def test_an_escaped_or_embedded_echo_is_scrubbed(kedge, daemon, sandbox):
    forms = [json.dumps, lambda secret: quote(secret, safe=""), html.escape, *map(in_base64, ["", ":", "p:"])]
    said = refusal(kedge, sandbox, PASSWORD, " | ".join(form(PASSWORD) for form in forms))
    assert said.count("(sensitive)") == len(forms)
    assert "Zq1" not in said + daemon.log


def test_a_short_secret_does_not_show_through_the_word_that_hides_it(kedge, daemon, sandbox):
    assert refusal(kedge, sandbox, "e", "not e").endswith("not (sensitive)")
