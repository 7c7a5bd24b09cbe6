# The scraper of /metrics.
name: portico-prometheus
channels: [conda-forge]
dependencies:
  - prometheus=2.34
