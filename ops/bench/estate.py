"""Manifests of mixed kinds, in the shares of 3 topics, 3 subscriptions, 1 bucket and 3 grants."""

from rig import TOPIC, copies

GRANTS_PER_POLICY = 10

SUBSCRIPTION = """\
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
kind: PubSubSubscription
metadata:
  name: subscription-{number:04}
spec:
  topicRef:
    name: topic-{number:04}
  ackDeadlineSeconds: 20
"""

BUCKET = """\
apiVersion: storage.cnrm.cloud.google.com/v1beta1
kind: StorageBucket
metadata:
  name: bench-bucket-{number:04}
spec:
  location: EU
  uniformBucketLevelAccess: true
"""

GRANT = """\
apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMPolicyMember
metadata:
  name: grant-{number:04}
spec:
  resourceRef:
    kind: PubSubTopic
    name: topic-{topic:04}
  role: roles/pubsub.publisher
  member: serviceAccount:writer-{number}@bench.iam.gserviceaccount.com
"""


def policies_in(size: int) -> int:
    return 3 * (size // 10) // GRANTS_PER_POLICY


def estate(size: int) -> list[str]:
    share = size // 10
    grants = [GRANT.format(number=number, topic=number // GRANTS_PER_POLICY) for number in range(3 * share)]
    return copies(TOPIC, 3 * share) + copies(SUBSCRIPTION, 3 * share) + copies(BUCKET, share) + grants
