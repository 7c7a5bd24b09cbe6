# What `./dev package` needs beyond the toolchain.
name: portico-package
channels: [conda-forge]
dependencies:
  - patchelf=0.19
