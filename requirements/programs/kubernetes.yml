# Renders the Helm chart, and has a real API server judge it.
name: portico-kubernetes
channels: [conda-forge]
dependencies:
  - kubernetes-helm=4.2
  - kubernetes-server=1.34
  - etcd=3.4
