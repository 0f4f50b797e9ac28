FROM python:3.11-slim-bookworm AS build
# PyTorch's own CPU build. The default one brings several GB for GPUs.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/groundwell \
    && /opt/groundwell/bin/pip install --no-deps --index-url "$TORCH_INDEX" -c constraints.txt torch
COPY . .
RUN /opt/groundwell/bin/pip install -c constraints.txt '.[cluster]'

FROM python:3.11-slim-bookworm
# Debian keeps only the newest version of a package, so a pinned one would soon fail to install.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends tesseract-ocr tesseract-ocr-chi-sim \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data --no-create-home groundwell \
    && install -d -o 10001 -m 700 /data
COPY --from=build /opt/groundwell /opt/groundwell
ENV PATH=/opt/groundwell/bin:$PATH GROUNDWELL_HOME=/data/home GROUNDWELL_MODELS__CACHE=/data/models
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["groundwell"]
CMD ["serve", "--host", "0.0.0.0"]
