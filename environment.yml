# The compiler and the libraries that Portico is built with. `./dev` installs them under .dev/.
name: portico
channels: [conda-forge]
dependencies:
  - gxx_linux-64=15.3
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  - python=3.12
  - uv=0.12

  - onnxruntime-cpp=1.24.2=*cpu
  - libprotobuf=7.35
  - libboost-headers=1.91
  - libnghttp2=1.68
  - openssl=3.6
  - zlib=1.3
  - simdjson=4.6
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libwebp-base=1.6
  - libexif=0.6
  - libhwy=1.4
  - yaml-cpp=0.8
  - spdlog=1.17
  - cli11=2.7
  - gperftools=2.18

  - gtest=1.17
  - gmock=1.17
  - rapidcheck=2023.4.13
  - grpcurl=1.9
