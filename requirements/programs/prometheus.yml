# The scraper of /metrics, and its linter.
name: portico-prometheus
channels: [conda-forge]
dependencies:
  - prometheus=2.34
