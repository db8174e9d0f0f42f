# docker compose up; add --profile model for vLLM, which needs a GPU of 48 GB.
name: codegrep

services:
  codegrep:
    image: codegrep
    # Never from a registry, where the name is not ours.
    pull_policy: never
    build: { context: .., dockerfile: deploy/Dockerfile }
    ports: ["127.0.0.1:8377:8377"]
    volumes:
      # The folder is mounted, since an editor that replaces the file would cut a file's mount.
      - .:/etc/codegrep:ro
      - store:/var/lib/codegrep
      - cache:/var/cache/codegrep
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 8g
    stop_grace_period: 40s
    restart: unless-stopped
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:8377/readyz"]

  vllm:
    profiles: [model]
    image: vllm/vllm-openai
    ipc: host
    volumes: ["weights:/root/.cache/huggingface"]
    command:
      - OpenHands/CodeScout-14B
      - --enable-auto-tool-choice
      - --tool-call-parser=hermes
      - --max-model-len=50000
      - >-
        --hf-overrides={"max_position_embeddings": 65536, "rope_parameters": {"rope_type": "yarn", "factor": 2.0,
        "original_max_position_embeddings": 32768, "rope_theta": 1000000}}
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

volumes: { store: {}, cache: {}, weights: {} }
