# The default image is too old for C++20's library, and has no package of ONNX.
FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
RUN apt-get update && apt-get install -y --no-install-recommends ninja-build g++ pkg-config libz3-dev \
    libprotobuf-dev protobuf-compiler libfmt-dev nlohmann-json3-dev libeigen3-dev libmpfi-dev libzip-dev
COPY . $SRC/passproof
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/passproof
