# For `./dev build --cuda`: ONNX Runtime with its CUDA provider, and the libraries that the provider loads.
name: portico-cuda
channels: [conda-forge]
dependencies:
  - onnxruntime-cpp=1.26.0=*cuda129
  - cuda-cudart=12.9
  - cuda-nvrtc=12.9
  - libcublas=12.9
  - libcudnn=9.10
  - libcufft=11.4
