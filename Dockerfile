# docker build --target cpu -t collage-engine .
# docker build --target gpu -t collage-engine:gpu .

FROM python:3.14-slim AS cpu-build
RUN apt-get update && apt-get install -y --no-install-recommends g++
COPY . /source
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir /source

# nvcc and CUDA's headers are needed only to compile our kernels and pycuda.
FROM nvidia/cuda:13.3.1-devel-ubuntu26.04 AS gpu-build
RUN apt-get update && apt-get install -y --no-install-recommends g++ python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir '/source[tensorrt]' \
    && /opt/venv/bin/python -c 'from collage_engine import _native; assert _native.HAS_CUDA'

FROM nvidia/cuda:13.3.1-base-ubuntu26.04 AS gpu
# pycuda links against cuRAND.
RUN apt-get update && apt-get install -y --no-install-recommends python3 libcurand-13-3 && rm -rf /var/lib/apt/lists/*
COPY --from=gpu-build /opt/venv /opt/venv
# TensorRT's engines are built at the first start. Mount a volume at /cache to keep them.
RUN mkdir -m 1777 /cache /data
ENV PATH=/opt/venv/bin:$PATH COLLAGE_ENGINE_CACHE=/cache
USER nobody
WORKDIR /data
ENTRYPOINT ["collage-engine"]

# Last, so that it is the default target.
FROM python:3.14-slim AS cpu
COPY --from=cpu-build /opt/venv /opt/venv
RUN mkdir -m 1777 /data
ENV PATH=/opt/venv/bin:$PATH
USER nobody
WORKDIR /data
ENTRYPOINT ["collage-engine"]
