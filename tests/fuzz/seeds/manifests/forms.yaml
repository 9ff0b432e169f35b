%YAML 1.1
---
apiVersion: v1
kind: List
items:
  - &topic
    apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
    kind: PubSubTopic
    metadata:
      name: one
      labels: &labels {team: !!str 007, "on": 'no'}
      annotations:
        kedge/ignore-fields: >-
          metadata.labels["a.b"],
          spec.messageRetentionDuration
        kedge/mode: adopt
  - <<: *topic
    metadata: {name: two, labels: *labels}
    spec: {resourceID: "tw\x6f", messageRetentionDuration: 6e2s}
---
? numbers
: [0x1F, 0o17, 017, 1_000, -.5, .inf, 1e400, 9223372036854775808, ~, yes, 2030-01-31, !!binary aGk=]
text: |+
  kept

