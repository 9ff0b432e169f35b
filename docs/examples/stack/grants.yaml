# Each object adds one grant, and leaves the rest of that policy as it is.
apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMPolicyMember
metadata:
  name: web-writes-uploads
spec:
  resourceRef:
    kind: StorageBucket
    name: demo-shop-uploads
  role: roles/storage.objectUser
  memberFrom:
    serviceAccountRef:
      name: shop-web
---
apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMPolicyMember
metadata:
  name: web-reads-payments-key
spec:
  resourceRef:
    kind: SecretManagerSecret
    name: payments-key
  role: roles/secretmanager.secretAccessor
  memberFrom:
    serviceAccountRef:
      name: shop-web
---
# Cloud SQL instances have no policy of their own. In a real project, put its id in place of demo.
apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMPolicyMember
metadata:
  name: web-connects-to-sql
spec:
  resourceRef:
    kind: Project
    external: projects/demo
  role: roles/cloudsql.client
  memberFrom:
    serviceAccountRef:
      name: shop-web
---
# Cloud Storage encrypts as its own service agent. In a real project, `gcloud storage service-agent` gives the address.
# The bucket does not refer to this grant, so if Google refuses the bucket until the grant holds, kedge tries it again.
apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMPolicyMember
metadata:
  name: storage-uses-key
spec:
  resourceRef:
    kind: KMSCryptoKey
    name: uploads
  role: roles/cloudkms.cryptoKeyEncrypterDecrypter
  member: serviceAccount:service-123456789012@gs-project-accounts.iam.gserviceaccount.com
