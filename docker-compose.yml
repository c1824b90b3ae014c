x-service: &service
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 2m
  # BUNDLE=./my-bundle serves your own.
  volumes:
    - type: bind
      source: ${BUNDLE:-./artifacts/default}
      target: /bundle
      read_only: true
      bind: {create_host_path: false}
    # GLOSSARY=./terms.csv adds your own terms. Without one, any file will do: nothing reads it.
    - type: bind
      source: ${GLOSSARY:-./LICENSE}
      target: /glossary/${GLOSSARY:-unused}
      read_only: true
      bind: {create_host_path: false}
  logging:
    driver: local

x-environment: &environment
  LEXSEM_ARTIFACTS: ${BUNDLE:+/bundle}
  LEXSEM_GLOSSARY: ${GLOSSARY:+/glossary/${GLOSSARY:-}}
  LEXSEM_API_KEY:
  LEXSEM_CORS_ORIGINS:
  LEXSEM_WORKERS:

services:
  lexsem:
    <<: *service
    build: .
    ports: ["127.0.0.1:8000:8000"]
    environment: *environment

  lexsem-gpu:
    <<: *service
    profiles: [gpu]
    build:
      context: .
      # The default has CUDA 13 and needs NVIDIA's driver 580 or later. TORCH_BACKEND=cu126 suits older ones.
      args:
        TORCH_BACKEND: ${TORCH_BACKEND:-}
    ports: ["127.0.0.1:8001:8000"]
    environment:
      <<: *environment
      LEXSEM_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
