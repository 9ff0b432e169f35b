# The web servers act as this account, and grants.yaml says what it may do.
apiVersion: iam.cnrm.cloud.google.com/v1beta1
kind: IAMServiceAccount
metadata:
  name: shop-web
spec:
  displayName: The shop's web servers
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeInstance
metadata:
  name: web-1
  labels:
    app: shop
  annotations:
    # kedge may stop this VM for a change that needs it, such as a new machine type, and then starts it again.
    cnrm.cloud.google.com/allow-stopping-for-update: "true"
spec:
  zone: europe-west1-b
  machineType: e2-small
  bootDisk:
    initializeParams:
      size: 20
      sourceImageRef:
        external: projects/debian-cloud/global/images/family/debian-12
  networkInterface:
    - subnetworkRef:
        name: shop-web
      accessConfig:
        - networkTier: PREMIUM
  serviceAccount:
    serviceAccountRef:
      name: shop-web
    scopes: [cloud-platform]
  # Order does not matter here, and keys that others add are kept.
  metadata:
    - key: enable-oslogin
      value: "TRUE"
    - key: database
      value: orders
    - key: startup-script
      value: |
        #!/bin/sh
        apt-get update && apt-get install --yes nginx
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeInstance
metadata:
  name: web-2
  labels:
    app: shop
  # With no such annotation here, a change to both VMs never takes both down: this one waits as NeedsConsent.
spec:
  zone: europe-west1-c
  machineType: e2-small
  bootDisk:
    initializeParams:
      size: 20
      sourceImageRef:
        external: projects/debian-cloud/global/images/family/debian-12
  networkInterface:
    - subnetworkRef:
        name: shop-web
      accessConfig:
        - networkTier: PREMIUM
  serviceAccount:
    serviceAccountRef:
      name: shop-web
    scopes: [cloud-platform]
  metadata:
    - key: enable-oslogin
      value: "TRUE"
    - key: database
      value: orders
    - key: startup-script
      value: |
        #!/bin/sh
        apt-get update && apt-get install --yes nginx
