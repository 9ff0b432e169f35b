# Google never deletes a key ring or a key, so these two stay in the project when their objects are deleted.
apiVersion: kms.cnrm.cloud.google.com/v1beta1
kind: KMSKeyRing
metadata:
  name: shop
spec:
  # A bucket's key must be in the bucket's location.
  location: europe-west1
---
apiVersion: kms.cnrm.cloud.google.com/v1beta1
kind: KMSCryptoKey
metadata:
  name: uploads
spec:
  keyRingRef:
    name: shop
  purpose: ENCRYPT_DECRYPT
  rotationPeriod: 7776000s # 90 days
---
apiVersion: storage.cnrm.cloud.google.com/v1beta1
kind: StorageBucket
metadata:
  # Bucket names are global: in a real project, choose your own, here and in grants.yaml.
  name: demo-shop-uploads
spec:
  location: EUROPE-WEST1
  uniformBucketLevelAccess: true
  publicAccessPrevention: enforced
  encryption:
    kmsKeyRef:
      name: uploads
