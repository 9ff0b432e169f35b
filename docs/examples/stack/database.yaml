apiVersion: sql.cnrm.cloud.google.com/v1beta1
kind: SQLInstance
metadata:
  name: shop-db
spec:
  region: europe-west1
  databaseVersion: POSTGRES_16
  settings:
    edition: ENTERPRISE
    tier: db-custom-1-3840
    # For real data, also set deletionProtectionEnabled. It is left out so that the example can be deleted.
    backupConfiguration:
      enabled: true
      startTime: "02:00"
      pointInTimeRecoveryEnabled: true
    # No network is authorized, so the way in is the Cloud SQL Auth Proxy, which checks the grant in grants.yaml.
    ipConfiguration:
      ipv4Enabled: true
      sslMode: ENCRYPTED_ONLY
---
# It is made after its primary, and deleted before it.
apiVersion: sql.cnrm.cloud.google.com/v1beta1
kind: SQLInstance
metadata:
  name: shop-db-replica
spec:
  masterInstanceRef:
    name: shop-db
  region: europe-west4
  databaseVersion: POSTGRES_16
  settings:
    edition: ENTERPRISE
    tier: db-custom-1-3840
    ipConfiguration:
      ipv4Enabled: true
      sslMode: ENCRYPTED_ONLY
---
apiVersion: sql.cnrm.cloud.google.com/v1beta1
kind: SQLDatabase
metadata:
  name: orders
spec:
  instanceRef:
    name: shop-db
---
apiVersion: sql.cnrm.cloud.google.com/v1beta1
kind: SQLUser
metadata:
  name: shop
spec:
  instanceRef:
    name: shop-db
  # Sent once, and once more each time that the Secret's value changes.
  password:
    valueFrom:
      secretKeyRef:
        name: shop
        key: database-password
