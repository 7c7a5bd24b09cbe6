#!/bin/sh
# clang.sh G++ ARGUMENTS...: a launcher that gives one target to clang, to be instrumented, in a build that uses GCC.
# It keeps that GCC's headers and runtime, so the objects link with the ordinary libraries.
set -eu
toolchain=$(dirname "$1")/..
shift
exec ccache "$toolchain/../programs/fuzz/bin/clang++" --no-default-config --gcc-toolchain="$toolchain" \
  --sysroot="$toolchain/x86_64-conda-linux-gnu/sysroot" "$@" -w -O1 -g1 -fno-omit-frame-pointer \
  -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer,address,undefined -fno-sanitize=function,vptr -fno-sanitize-recover=all
