"""An estate as a cluster keeps it: the manifests in git, and what `kubectl get` makes of them."""

import copy
import json
import uuid

import yaml

from manifests import PROJECT, commitment, manifest, reservation, subscription, topic
from programs import EXAMPLES

GENERATION = 3
CNRM = "cnrm.cloud.google.com/"
SPACE = "shop"


def of_group(service, kind, name, **spec):
    return manifest(f"{service}.cnrm.cloud.google.com/v1beta1", kind, name, **spec)


def from_git():
    """docs/examples/stack, and the families of kinds that it lacks."""
    files = sorted((EXAMPLES / "stack").glob("*.yaml"))
    stack = [document for file in files for document in yaml.safe_load_all(file.read_text())]
    instance = {"instanceRef": {"name": "events"}}
    on_topic = {"resourceRef": {"kind": "PubSubTopic", "name": "orders"}}
    viewers = {"role": "roles/pubsub.viewer"}
    others = [
        topic("orders", labels={"team": "shop"}),
        subscription("billing", "orders"),
        reservation("analytics", 100),
        commitment("base"),
        of_group(
            "bigqueryreservation",
            "BigQueryReservationAssignment",
            "queries",
            reservationRef={"name": "analytics"},
            assignee={"projectRef": {"external": f"projects/{PROJECT}"}},
            jobType="QUERY",
        ),
        of_group("bigquery", "BigQueryDataset", "sales", resourceID="Sales_2030", location="EU"),
        of_group(
            "bigtable",
            "BigtableInstance",
            "events",
            displayName="Events",
            cluster=[{"clusterId": "events-b", "zone": "europe-west1-b", "numNodes": 1}],
        ),
        of_group("bigtable", "BigtableTable", "clicks", **instance, columnFamily=[{"family": "raw"}]),
        of_group(
            "bigtable",
            "BigtableGCPolicy",
            "raw",
            **instance,
            tableRef={"name": "clicks"},
            columnFamily="raw",
            maxVersion=[{"number": 2}],
        ),
        of_group("bigtable", "BigtableAppProfile", "batch", **instance, multiClusterRoutingUseAny=True),
        of_group(
            "iam",
            "IAMPartialPolicy",
            "orders",
            **on_topic,
            bindings=[{**viewers, "members": [{"member": "user:ann@example.com"}]}],
        ),
        of_group(
            "iam",
            "IAMPolicy",
            "billing",
            resourceRef={"kind": "PubSubSubscription", "name": "billing"},
            bindings=[{**viewers, "members": ["user:bob@example.com"]}],
        ),
    ]
    for document in stack + others:
        document["metadata"]["namespace"] = SPACE
    crossplane = [
        manifest(
            "gcp.crossplane.io/v1beta1",
            "ProviderConfig",
            "default",
            projectID=PROJECT,
            credentials={"source": "InjectedIdentity"},
        ),
        manifest(
            "database.gcp.crossplane.io/v1beta1",
            "CloudSQLInstance",
            "legacy",
            forProvider={"region": "us-west2", "databaseVersion": "MYSQL_8_0", "settings": {"tier": "db-g1-small"}},
            writeConnectionSecretToRef={"name": "legacy", "namespace": SPACE},
        ),
    ]
    space = manifest("v1", "Namespace", SPACE, annotations={CNRM + "project-id": PROJECT})
    return [space, *stack, *others, *crossplane]


# What `state-into-spec: merge` and Crossplane copy from the cloud into a spec. The second part of each is what someone
# had set by hand, and that git knows nothing of: to clear it would be a write.
SERVER_VALUES = {
    "PubSubTopic": ({}, {"messageRetentionDuration": "86400s"}),
    "PubSubSubscription": (
        {
            "ackDeadlineSeconds": 10,
            "messageRetentionDuration": "604800s",
            "expirationPolicy": {"ttl": "2678400s"},
            "enableMessageOrdering": False,
        },
        {"retainAckedMessages": True},
    ),
    "BigQueryDataset": ({"maxTimeTravelHours": "168", "isCaseInsensitive": False}, {"description": "By hand"}),
    "BigQueryReservationReservation": ({"concurrency": 0}, {"ignoreIdleSlots": True}),
    "BigtableInstance": ({"instanceType": "PRODUCTION"}, {}),
    "BigtableTable": ({"deletionProtection": "UNPROTECTED"}, {}),
    "BigtableAppProfile": ({"standardIsolation": {"priority": "PRIORITY_HIGH"}}, {"description": "By hand"}),
    "ComputeNetwork": (
        {"routingMode": "REGIONAL", "networkFirewallPolicyEnforcementOrder": "AFTER_CLASSIC_FIREWALL"},
        {},
    ),
    "ComputeSubnetwork": ({"purpose": "PRIVATE", "stackType": "IPV4_ONLY"}, {}),
    "ComputeFirewall": ({"direction": "INGRESS", "priority": 1000}, {"description": "By hand"}),
    "ComputeInstance": (
        {"canIpForward": False, "scheduling": {"automaticRestart": True}},
        {"deletionProtection": True},
    ),
    "IAMServiceAccount": ({"disabled": False}, {"description": "By hand"}),
    "KMSCryptoKey": ({"purpose": "ENCRYPT_DECRYPT"}, {}),
    "SecretManagerSecret": ({}, {"annotations": {"owner": "ann"}}),
    "SQLDatabase": ({"charset": "UTF8", "collation": "en_US.UTF8"}, {}),
    "SQLInstance": (
        {"settings": {"activationPolicy": "ALWAYS", "availabilityType": "ZONAL", "diskSize": 10, "diskType": "PD_SSD"}},
        {"settings": {"databaseFlags": [{"name": "max_connections", "value": "200"}]}},
    ),
    "StorageBucket": ({"storageClass": "STANDARD"}, {"website": {"mainPageSuffix": "index.html"}}),
    "CloudSQLInstance": (
        {"forProvider": {"instanceType": "CLOUD_SQL_INSTANCE", "settings": {"dataDiskSizeGb": 10}}},
        {"forProvider": {"settings": {"userLabels": {"crossplane-name": "legacy", "team": "shop"}}}},
    ),
}


def filled(given, values):
    if not isinstance(given, dict):
        return given
    return {**values, **{key: filled(value, values.get(key, {})) for key, value in given.items()}}


def with_values(document, *parts):
    document = copy.deepcopy(document)
    for part in parts:
        if values := SERVER_VALUES.get(document["kind"], ({}, {}))[part]:
            document["spec"] = filled(document.get("spec", {}), values)
    return document


def as_in_the_cloud(document):
    return with_values(document, 1)


def as_dumped(document, status=None):
    dumped = with_values(document, 0, 1)
    metadata = dumped["metadata"]
    metadata |= {
        "uid": str(uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(document))),
        "resourceVersion": "48213377",
        "generation": GENERATION,
        "creationTimestamp": "2024-02-29T09:00:00Z",
        "managedFields": [
            {"manager": "kubectl-client-side-apply", "operation": "Update", "fieldsV1": {"f:spec": {".": {}}}},
            {"manager": "cnrm-controller-manager", "operation": "Update", "subresource": "status", "time": None},
        ],
        "ownerReferences": [{"apiVersion": "example.com/v1", "kind": "App", "name": "shop", "uid": "1"}],
    }
    annotations = metadata.setdefault("annotations", {})
    annotations["kubectl.kubernetes.io/last-applied-configuration"] = json.dumps(document) + "\n"
    if "cnrm" in document["apiVersion"]:
        metadata["finalizers"] = [CNRM + "finalizer", CNRM + "deletion-defender"]
        annotations[CNRM + "state-into-spec"] = "merge"
        annotations[CNRM + "management-conflict-prevention-policy"] = "none"
        annotations[CNRM + "project-id"] = PROJECT
        annotations[CNRM + "mutable-but-unreadable-fields"] = "{}"
    if document["kind"] == "SecretManagerSecretVersion":
        dumped["spec"]["resourceID"] = "1"
    if document["kind"] in ["PubSubTopic", "ComputeNetwork", "SQLInstance", "StorageBucket"]:
        dumped.setdefault("spec", {})["resourceID"] = metadata["name"]
    if document["kind"] == "CloudSQLInstance":
        metadata["finalizers"] = ["finalizer.managedresource.crossplane.io"]
        annotations["crossplane.io/external-name"] = metadata["name"]
        annotations["crossplane.io/external-create-succeeded"] = "2024-02-29T09:00:02Z"
        dumped["spec"] |= {"deletionPolicy": "Delete", "providerConfigRef": {"name": "default"}}
    if document["kind"] == "ProviderConfig":
        status = {"users": 1}
    if document["kind"] == "Namespace":
        dumped["spec"] = {"finalizers": ["kubernetes"]}
        metadata["labels"] = {"kubernetes.io/metadata.name": metadata["name"]}
    return {**dumped, "status": status} if status else dumped


def secrets_of_the_cluster():
    contents = {
        "kubernetes.io/tls": {"tls.crt": "Y3J0", "tls.key": "a2V5"},
        "kubernetes.io/dockerconfigjson": {".dockerconfigjson": "e30="},
        "kubernetes.io/service-account-token": {"ca.crt": "Y2E=", "namespace": "c2hvcA==", "token": "dG9r"},
        "helm.sh/release.v1": {"release": "/wCA" * 1000},
        "connection.crossplane.io/v1alpha1": {"password": "b2xk", "privateIP": ""},
        "Opaque": None,
    }
    names = ["web-tls", "pull", "default-token-x7k2p", "sh.helm.release.v1.shop.v3", "legacy", "empty"]
    return [
        as_dumped({**manifest("v1", "Secret", name, SPACE), "type": sort, **({"data": data} if data else {})})
        for name, (sort, data) in zip(names, contents.items())
    ]


def listed(items):
    return {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}}


def build(kedge, sandbox):
    """Has a daemon of its own play the cluster. Gives the dump, and leaves no data directory behind."""
    daemon = kedge.serve("--rate-limit", "off")
    kedge.apply(*map(as_in_the_cloud, from_git()))
    items = kedge("get", "-A", "-o", "json").json["items"]
    statuses = {(item["kind"], item["metadata"]["name"]): item.get("status") for item in items}
    daemon.stop()
    kedge.data_dir.rename(kedge.folder / "cluster")
    sandbox.patch(f"projects/{PROJECT}/topics/orders", {"labels": {"managed-by-cnrm": "true"}})
    for status in statuses.values():
        if status and "observedGeneration" in status:
            status["observedGeneration"] = GENERATION
    dumped = [as_dumped(each, statuses[each["kind"], each["metadata"]["name"]]) for each in from_git()]
    return listed(dumped + secrets_of_the_cluster())


def last_call(sandbox):
    return sandbox.calls()[-1]["n"]


def writes(sandbox, since=0):
    # Some APIs read a policy with a POST.
    calls = sandbox.calls(since)
    return [f"{c['method']} {c['path']}" for c in calls if c["method"] != "GET" and ":getIamPolicy" not in c["path"]]
