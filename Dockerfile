FROM python:3.12-slim AS build
# PyTorch's own index has the small CPU build. For CUDA, pass its cu130 index.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/lexsem \
 && /opt/lexsem/bin/pip install --no-cache-dir --constraint constraints.txt --extra-index-url "$TORCH_INDEX" torch
COPY . .
RUN /opt/lexsem/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
COPY --from=build /opt/lexsem /opt/lexsem
ENV PATH=/opt/lexsem/bin:$PATH LEXSEM_HOST=0.0.0.0
USER 65532
EXPOSE 8000
CMD ["lexsem", "serve"]
