# libFuzzer, the only compiler that can instrument code for it, and the symbolizer for its reports.
name: portico-fuzz
channels: [conda-forge]
dependencies:
  - clangxx=22.1
  - compiler-rt=22.1
  - llvm-tools=22.1
