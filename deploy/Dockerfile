# From the checkout's root: docker build -f deploy/Dockerfile -t sublink .
ARG TRITON=26.09
FROM nvcr.io/nvidia/tritonserver:${TRITON}-py3

# An environment of its own leaves the image's packages alone. Triton's native backends run the graphs, so
# it needs no GPU build of ONNX Runtime or FAISS.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/sublink
ENV PATH=/opt/sublink/bin:$PATH
COPY deploy/requirements-image.txt /opt/sublink/
RUN pip install --no-cache-dir -r /opt/sublink/requirements-image.txt
RUN --mount=type=bind,target=/source pip install --no-cache-dir --no-deps /source

# The KB is compiled and embedded here, without a GPU, so that a container has only to load it.
# EXPORT takes more flags of `sublink export`, whose paths start from deploy/files.
ARG TARGET=cuda
ARG THREADS=4
ARG EXPORT=""
RUN --mount=type=bind,source=deploy,target=/deploy --mount=type=tmpfs,target=/tmp/cache \
    if [ -d /deploy/files ]; then cd /deploy/files; fi \
    && export SUBLINK_CACHE=/tmp/cache \
    && eval "sublink export --repository /opt/models --target $TARGET --threads $THREADS $EXPORT" \
    && chmod -R a+rX /opt/models

COPY --chmod=755 deploy/probe.py /usr/local/bin/sublink-probe
ENV SUBLINK_REPOSITORY=/opt/models SUBLINK_HOST=0.0.0.0 SUBLINK_CACHE=/tmp/cache
USER 10001:10001
EXPOSE 8000 8001 8002
HEALTHCHECK --interval=20s --timeout=20s --start-period=120s CMD ["sublink-probe"]
# NVIDIA's entry point stays: it sets up the driver's libraries, and then becomes this command.
CMD ["sublink", "serve"]
