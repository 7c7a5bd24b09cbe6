#!/bin/sh
# The image's entry point. It takes the arguments and variables that each server's own image does.
set -eu

# The images of OVMS and TensorFlow Serving both take flags with no command before them, and share some names.
is_for_tensorflow() {
  sign=${MODEL_NAME-}${MODEL_BASE_PATH-}
  for argument; do
    case ${argument%%=*} in
      --model_path | --config_path) return 1 ;;
      --model_base_path | --model_config_file | --rest_api_port) sign=$argument ;;
    esac
  done
  [ -n "$sign" ]
}

case ${1--} in
  -h | --help | --version) ;;
  -*)
    if is_for_tensorflow "$@"; then
      name=${MODEL_NAME:-model}
      set -- tensorflow_model_server --port=8500 --rest_api_port=8501 \
        "--model_name=$name" "--model_base_path=${MODEL_BASE_PATH:-/models}/$name" "$@"
    elif [ $# -eq 0 ]; then
      set -- serve /models
    else
      set -- ovms "$@"
    fi
    ;;
  # Triton's and FastDeploy's take a whole command line, which may be a shell's.
  *) if command -v "$1" >/dev/null; then exec "$@"; fi ;;
esac
exec portico "$@"
