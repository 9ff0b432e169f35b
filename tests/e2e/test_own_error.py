"""A resource may have a field named `error`, and is then no error."""

from manifests import PROJECT, manifest


def test_a_resource_that_tells_of_its_own_failure_is_read_and_deleted(kedge, daemon, sandbox):
    spec = {"location": "us-east1", "displayName": "link", "projectRef": {"external": PROJECT}}
    link = manifest("datastream.cnrm.cloud.google.com/v1alpha1", "DatastreamPrivateConnection", "link", **spec)
    kedge.apply(link)
    (name,) = sandbox.resources()
    sandbox.patch(name, {"state": "FAILED", "error": {"message": "the range is taken"}})
    kedge("delete", "-f", kedge.file(link), "--wait", "--yes")
    assert sandbox.resources() == {}
