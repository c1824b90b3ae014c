ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# PyTorch's build, by uv's name for it: cpu, cu126 and so on. An empty value takes PyPI's, which has CUDA 13.
ARG TORCH_BACKEND=cpu
ENV UV_COMPILE_BYTECODE=1 UV_CONSTRAINT=/source/constraints.txt UV_NO_CACHE=1 VIRTUAL_ENV=/opt/lexsem
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/uv \
 && /opt/uv/bin/pip install --no-cache-dir --constraint constraints.txt uv \
 && python -m venv --without-pip /opt/lexsem \
 && /opt/uv/bin/uv pip install ${TORCH_BACKEND:+--torch-backend "$TORCH_BACKEND"} torch
COPY . .
# PyTorch's C++ headers and test programs are never used.
RUN /opt/uv/bin/uv pip install . \
 && rm -rf /opt/lexsem/lib/python3*/site-packages/torch/include /opt/lexsem/lib/python3*/site-packages/torch/test

FROM ${BASE}
COPY --from=build /opt/lexsem /opt/lexsem
ENV PATH=/opt/lexsem/bin:$PATH LEXSEM_HOST=0.0.0.0 LEXSEM_PORT=8000
USER 65532:65532
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['LEXSEM_PORT'])); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["lexsem", "serve"]
