# Login roles for the team "shop" and those whom it lets in. docs/postgres.md explains each field.
apiVersion: v1
kind: Secret
metadata:
  name: orders-db
stringData:
  password: change-me
---
apiVersion: postgres.kedge.dev/v1alpha1
kind: PostgresServer
metadata:
  name: orders
spec:
  host: db.example.com
  username: admin
  password:
    valueFrom:
      secretKeyRef: {name: orders-db, key: password}
  teamId: shop
  memberOf: [analysts]
---
apiVersion: acid.zalan.do/v1
kind: PostgresTeam
metadata:
  name: shop
spec:
  additionalTeams:
    shop: [support]
  additionalMembers:
    shop: [ann, bob]
    support: [cleo]
