#!/bin/sh
# The image's entry point. It takes the arguments that each server's own image does.
set -eu

case ${1---help} in
  -h | --help | --version) ;;
  # OVMS's image takes that server's flags with no command before them.
  -*) set -- ovms "$@" ;;
  # Triton's and FastDeploy's take a whole command line, which may be a shell's.
  *) if command -v "$1" >/dev/null; then exec "$@"; fi ;;
esac
exec portico "$@"
