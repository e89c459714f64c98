# docker compose -f deploy/compose.yaml up gpu      (or: up cpu)
x-server: &server
  ports:  # Triton has no authentication, so only this machine may reach it
    - 127.0.0.1:8000:8000
    - 127.0.0.1:8001:8001
    - 127.0.0.1:8002:8002
  shm_size: 2gb  # Python models pass tensors through it, and the default 64 MB runs out under load
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

services:
  gpu:
    <<: *server
    profiles: [gpu]
    image: sublink
    build: {context: .., dockerfile: deploy/Dockerfile, args: {TARGET: cuda}}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
  cpu:
    <<: *server
    profiles: [cpu]
    image: sublink-cpu
    build: {context: .., dockerfile: deploy/Dockerfile, args: {TARGET: cpu}}
