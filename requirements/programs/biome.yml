name: portico-biome
channels: [conda-forge]
dependencies:
  - biome=2.4.10
