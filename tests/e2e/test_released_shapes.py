"""Our kinds take every manifest that they took in the last release. KEDGE_REWRITE=1 makes the present shapes that."""

import json
import os
import re
from pathlib import Path

from programs import ROOT

RELEASED = Path(__file__).parent / "shapes/released.json"
ACCEPTED = Path(__file__).parent / "shapes/accepted-breaks.txt"


def undescribed(value):
    if isinstance(value, list):
        return [undescribed(item) for item in value]
    if not isinstance(value, dict):
        return value
    # A field that is named `description` has a schema for its value.
    return {key: undescribed(each) for key, each in value.items() if key != "description" or isinstance(each, dict)}


def lines_of(crds):
    return "".join(json.dumps(undescribed(crd), separators=(",", ":")) + "\n" for crd in crds)


def present(kedge, *flags):
    return lines_of(kedge("schema", "crd", "-o", "json", *flags).json["items"])


def accepted():
    return {line for line in ACCEPTED.read_text().splitlines() if line and not line.startswith("#")}


def breaks(kedge, shapes, status):
    changes = kedge("schema", "diff", RELEASED, "-", "-o", "json", stdin=shapes, status=status).json["breaking"]
    return {f"{each['kind'].split('.')[0]}/{each['version']}: {each['path']}: {each['message']}" for each in changes}


def test_no_kind_breaks_its_released_shape(kedge):
    if os.environ.get("KEDGE_REWRITE"):
        RELEASED.write_text(present(kedge))
        ACCEPTED.write_text(ACCEPTED.read_text().splitlines(keepends=True)[0])
    assert breaks(kedge, present(kedge), status=1 if accepted() else 0) == accepted()


def test_a_kind_file_that_drops_a_field_is_noticed(kedge):
    text = (ROOT / "reconcilers/catalog/pubsub/PubSubTopic.txtpb").read_text()
    changed, count = re.subn(r'^spec \{ name: "messageRetentionDuration".*\}\n', "", text, flags=re.MULTILINE)
    assert count == 1
    folder = kedge.write("kinds/PubSubTopic.txtpb", changed).parent
    found = breaks(kedge, present(kedge, "--kinds-dir", folder), status=1)
    assert found - accepted() == {"PubSubTopic/v1beta1: spec.messageRetentionDuration: the field is removed"}
