# The server, the command line and its demo. Build from the top of the project:
#
#   docker build -f docker/Dockerfile -t nearfield .

FROM debian:bookworm-slim AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      cmake g++ ninja-build pkg-config protobuf-compiler protobuf-compiler-grpc \
      libabsl-dev libcli11-dev libcpp-httplib-dev libgrpc++-dev libhwy-dev libprotobuf-dev libspdlog-dev \
      libgmp-dev libpq-dev libsqlite3-dev libssl-dev libxxhash-dev nlohmann-json3-dev prometheus-cpp-dev \
      libcsv-dev libicu-dev libmagic-dev rapidjson-dev \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY CMakeLists.txt ./
COPY proto proto
COPY client client
COPY server server
RUN cmake -S . -B build -G Ninja -DNEARFIELD_TESTS=OFF \
 && cmake --build build --parallel "$(nproc)" --target nearfield-server nearfield nearfield-bugs \
 && strip build/bin/*

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      libabsl20220623 libgrpc++1.51 libhwy1 libprotobuf32 libspdlog1.10 libsqlite3-0 libssl3 \
      libcpp-httplib0.11 libgmp10 libgmpxx4ldbl libpq5 libprometheus-cpp-pull1.0 libxxhash0 libcsv3 libicu72 libmagic1 \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o 10001 -g 10001 /data
COPY --from=build /src/build/bin/ /usr/local/bin/
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# A published port reaches the container's own address, not its loopback. The server then refuses to
# start until told who may connect, so that no container is open by accident.
ENV NEARFIELD_LISTEN=0.0.0.0:7420
# The default --data-dir is relative, so the worlds land in this volume.
VOLUME /data
WORKDIR /data
EXPOSE 7420
HEALTHCHECK --interval=10s --timeout=5s --start-period=5s CMD ["nearfield", "health"]
ENTRYPOINT ["nearfield-server"]
