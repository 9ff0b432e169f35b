# An order stream: typed messages, a worker that pulls them, and a place for those that it cannot handle.
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
kind: PubSubSchema
metadata:
  name: order
spec:
  type: AVRO
  definition: '{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "string"}]}'
---
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
kind: PubSubTopic
metadata:
  name: orders
  labels:
    team: shop
spec:
  messageRetentionDuration: 86400s
  schemaSettings:
    schemaRef:
      name: order
    encoding: JSON
---
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
kind: PubSubTopic
metadata:
  name: orders-dead
---
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
kind: PubSubSubscription
metadata:
  name: billing
spec:
  topicRef:
    name: orders
  ackDeadlineSeconds: 30
  deadLetterPolicy:
    deadLetterTopicRef:
      name: orders-dead
    maxDeliveryAttempts: 10
