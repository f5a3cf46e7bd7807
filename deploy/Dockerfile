# Build from the top of the repository:
#
#   docker build -f deploy/Dockerfile --target cpu -t fftq .
#   docker build -f deploy/Dockerfile --target gpu -t fftq:gpu .
#
# In a container, `fftq server` has to listen beyond loopback. So it needs either
# --config with users, or --insecure. The configurations are in /etc/fftq/nats.

# Any CUDA 12 or 13 will do. The host's driver must be 525 or later for CUDA 12, and 580 or later for 13.
ARG CUDA_VERSION=12.9.1

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make bin/fftq

FROM nvidia/cuda:${CUDA_VERSION}-devel-ubuntu24.04 AS build-cuda
COPY --from=build /usr/local/go /usr/local/go
COPY --from=build /go/pkg/mod /go/pkg/mod
ENV GOPATH=/go PATH=/usr/local/go/bin:$PATH
WORKDIR /src
COPY . .
RUN make bin/fftq-cuda

FROM nvidia/cuda:${CUDA_VERSION}-runtime-ubuntu24.04 AS gpu
# NVIDIA's image asks for a driver as new as its toolkit, but fftq needs only one of the same major version, and checks that itself.
# The libraries in compat would replace an older driver's, and fail on a GeForce card with error 804.
ENV NVIDIA_REQUIRE_CUDA="cuda>=12.0"
# wget is for the health check.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* /usr/local/cuda*/compat \
    && ldconfig \
    && useradd --uid 10001 --create-home fftq \
    && install -d -o fftq /data
COPY LICENSE /usr/share/doc/fftq/
COPY --from=build /src/bin/fftq /usr/local/bin/
COPY --from=build-cuda /src/bin/fftq-cuda /usr/local/bin/
COPY deploy/nats /etc/fftq/nats
USER 10001
WORKDIR /home/fftq
ENTRYPOINT ["fftq"]
CMD ["worker"]

# This stage is last, so it is the default target. Alpine already has wget, for the health check.
FROM alpine:3 AS cpu
RUN adduser -D -u 10001 fftq && install -d -o fftq /data
COPY LICENSE /usr/share/doc/fftq/
COPY --from=build /src/bin/fftq /usr/local/bin/
COPY deploy/nats /etc/fftq/nats
USER 10001
WORKDIR /home/fftq
ENTRYPOINT ["fftq"]
CMD ["worker"]
