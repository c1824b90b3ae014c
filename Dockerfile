ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# PyTorch's own index has the small CPU build. PyPI's, at https://pypi.org/simple, is the CUDA one.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/lexsem/bin:$PATH
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/lexsem \
 && pip install --no-cache-dir --constraint constraints.txt --index-url "$TORCH_INDEX" --no-deps torch
COPY . .
# PyTorch's C++ headers and test programs are never used.
RUN pip install --no-cache-dir --constraint constraints.txt . \
 && rm -rf /opt/lexsem/lib/python3*/site-packages/torch/include /opt/lexsem/lib/python3*/site-packages/torch/test

FROM ${BASE}
COPY --from=build /opt/lexsem /opt/lexsem
ENV PATH=/opt/lexsem/bin:$PATH LEXSEM_HOST=0.0.0.0 LEXSEM_PORT=8000
USER 65532:65532
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['LEXSEM_PORT'])); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["lexsem", "serve"]
