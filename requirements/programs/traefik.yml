# The proxy in front of replicas that restart.
name: portico-traefik
channels: [conda-forge]
dependencies:
  - traefik=3.7
