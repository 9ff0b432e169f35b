"""Manifests for the tests to apply, and the names of their resources."""

PROJECT = "demo-project"
TOPICS = f"projects/{PROJECT}/topics/"
SUBSCRIPTIONS = f"projects/{PROJECT}/subscriptions/"
COMMITMENTS = f"projects/{PROJECT}/locations/us-central1/capacityCommitments/"

PUBSUB = "pubsub.cnrm.cloud.google.com/v1beta1"
RESERVATIONS = "bigqueryreservation.cnrm.cloud.google.com"


def manifest(api_version, kind, name, namespace=None, labels=None, annotations=None, **spec):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    document = {"apiVersion": api_version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}}
    return {**document, "spec": spec} if spec else document


def topic(name, **fields):
    return manifest(PUBSUB, "PubSubTopic", name, **fields)


def retaining(name, seconds, **fields):
    return topic(name, messageRetentionDuration=f"{seconds}s", **fields)


def subscription(name, topic_name, **fields):
    return manifest(PUBSUB, "PubSubSubscription", name, topicRef={"name": topic_name}, **fields)


def reservation(name, slots):
    spec = {"location": "us-central1", "edition": "ENTERPRISE", "slotCapacity": slots}
    return manifest(f"{RESERVATIONS}/v1beta1", "BigQueryReservationReservation", name, **spec)


def commitment(name):
    spec = {"location": "us-central1", "edition": "ENTERPRISE", "slotCount": 100, "plan": "FLEX"}
    return manifest(f"{RESERVATIONS}/v1alpha1", "BigQueryReservationCapacityCommitment", name, **spec)


def in_project(project):
    return {"cnrm.cloud.google.com/project-id": project}


def names_in(listing):
    return sorted(item["metadata"]["name"] for item in listing["items"])
