# clang-tidy finds the compiler's own headers only when all three share a version.
name: portico-lint
channels: [conda-forge]
dependencies:
  - clang=22.1
  - clangxx=22.1
  - clang-tools=22.1
  - shellcheck=0.11
