# A small shop: two web servers, their database, a bucket for uploads and a key for the payment provider.
# `ops/quickstart --stack` runs the whole folder on the sandbox. The order of files and objects does not matter: each
# resource waits for those that it refers to. In a real project the VMs and the databases are billed until deleted.
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeNetwork
metadata:
  name: shop
spec:
  # Otherwise it gets a subnetwork in every region.
  autoCreateSubnetworks: false
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeSubnetwork
metadata:
  name: shop-web
spec:
  networkRef:
    name: shop
  region: europe-west1
  # It can grow later, but never shrink.
  ipCidrRange: 10.20.0.0/24
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeFirewall
metadata:
  name: shop-https
spec:
  networkRef:
    name: shop
  sourceRanges: [0.0.0.0/0]
  # Without a target, the rule would open every VM in the network.
  targetServiceAccounts:
    - name: shop-web
  allow:
    - protocol: tcp
      ports: ["443"]
