# kedge's settings. To use one, take the # from its lines. A value that is not called an example is the default.
# `systemctl reload kedge` takes the changes, but for those marked "Restart". If the file is wrong, the old settings
# stay. Relative paths start at this file's folder. Keep secrets out of it.

# The project of objects that name none. An example:
#project: my-project

# enforce, adopt (create nothing) or observe (write nothing).
#mode: enforce

# The mean time between checks for drift; 0 for none.
#resync: 10m

# What becomes of a field that is removed from a manifest: clear or keep.
#onRemove: clear

# A folder of manifests to follow. The service must be able to read it. Restart. An example:
#manifests: /srv/estate

# How long that folder must stand still before it is read.
#manifestsSettle: 2s

# Whether to leave out its manifests that need a kind which kedge lacks. While any is, nothing is pruned unasked.
#skipUnsupported: false

# Whether to delete the objects whose manifests leave that folder.
#prune: false

# How much of that folder may be deleted in a day without `kedge prune`.
#pruneShare: 30%

# Google credentials. Under systemd, put them in /etc/credstore/kedge.credentials.json instead. Restart. An example:
#credentials: /path/to/credentials.json

# A service account to act as. An example:
#impersonate: kedge@my-project.iam.gserviceaccount.com

# The project whose quota the calls use. Restart. An example:
#quotaProject: my-project

# For each namespace: its own account and quota project, and the only projects that it may touch. An example:
#namespaces:
#  payments:
#    serviceAccount: kedge@payments-prod.iam.gserviceaccount.com
#    quotaProject: payments-prod
#    projects: [payments-prod, payments-test]

# The only projects that Crossplane objects, which have no namespace, may touch. An example:
#crossplane:
#  projects: [my-project]

# One base URL for all calls, in place of Google. Restart. An example, for kedge-sandbox:
#endpoint: http://127.0.0.1:8085

# off lifts all budgets.
#rateLimit: on

# Calls for each project, in place of Google's default quota for that service. An example:
#budgets:
#  pubsub.googleapis.com:
#    callsPerMinute: 3000
#    readsPerMinute: 2000
#    writesPerMinute: 1000

# How long the journal keeps events, and how large it may grow; 0 for no bound.
#historyAge: 400d
#historySize: 8GiB

# The API's socket. The unit sets it by a flag, which wins. Restart. An example:
#socket: /run/kedge/kedge.sock

# Serve the API over TLS too, for `kedge kubeconfig`. Restart. An example:
#listen: 127.0.0.1:6443

# Where /metrics, /healthz and /readyz are served, or off. Restart.
#metricsListen: 127.0.0.1:9464

# Export three of Config Connector's metrics too. Restart.
#configConnectorMetrics: false

# A folder of kind files of your own. Restart. An example:
#kindsDir: /etc/kedge/kinds

# The key for stored secrets. Under systemd, put it in /etc/credstore/kedge.vault.key instead. Restart. An example:
#vaultKey: /path/to/vault.key

# Each file NAMESPACE/NAME/KEY in this folder becomes a value of a Secret. An example:
#secretsDir: /srv/kedge-secrets

# Where to keep connection secrets as files, and the group that may read them. Restart. An example:
#connectionSecretsDir: /srv/kedge-connections
#connectionSecretsGroup: shop
