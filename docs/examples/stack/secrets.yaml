# These values are made up. Keep real ones out of manifests: leave this object out, and give the daemon the files
# default/shop/database-password and default/shop/payments-key under its secretsDir (see docs/operating.md).
apiVersion: v1
kind: Secret
metadata:
  name: shop
stringData:
  database-password: example-database-password
  payments-key: example-payments-key
---
apiVersion: secretmanager.cnrm.cloud.google.com/v1beta1
kind: SecretManagerSecret
metadata:
  name: payments-key
spec:
  replication:
    automatic: true
---
# A version cannot change. For a new value, add a key to the Secret, and an object payments-key-2 that names it.
apiVersion: secretmanager.cnrm.cloud.google.com/v1beta1
kind: SecretManagerSecretVersion
metadata:
  name: payments-key-1
spec:
  secretRef:
    name: payments-key
  enabled: true
  secretData:
    valueFrom:
      secretKeyRef:
        name: shop
        key: payments-key
