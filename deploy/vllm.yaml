# The model tier. It needs a node with a GPU of 48 GB, and only codegrep's pods may reach it.
apiVersion: apps/v1
kind: Deployment
metadata: { name: vllm }
spec:
  selector: { matchLabels: { app: vllm } }
  template:
    metadata: { labels: { app: vllm } }
    spec:
      automountServiceAccountToken: false
      # The Service's link would set VLLM_PORT, which vLLM reads as its own setting.
      enableServiceLinks: false
      containers:
        - name: vllm
          image: vllm/vllm-openai
          args:
            - OpenHands/CodeScout-14B
            - --enable-auto-tool-choice
            - --tool-call-parser=hermes
            - --max-model-len=50000
            - >-
              --hf-overrides={"max_position_embeddings": 65536, "rope_parameters": {"rope_type": "yarn", "factor": 2.0,
              "original_max_position_embeddings": 32768, "rope_theta": 1000000}}
          ports: [{ name: http, containerPort: 8000 }]
          startupProbe: { httpGet: { path: /health, port: http }, failureThreshold: 180 }
          readinessProbe: { httpGet: { path: /health, port: http } }
          livenessProbe: { httpGet: { path: /health, port: http }, timeoutSeconds: 5 }
          resources: { limits: { nvidia.com/gpu: "1" } }
          volumeMounts: [{ name: shm, mountPath: /dev/shm }]
      volumes: [{ name: shm, emptyDir: { medium: Memory } }]
---
apiVersion: v1
kind: Service
metadata: { name: vllm }
spec:
  selector: { app: vllm }
  ports: [{ name: http, port: 8000, targetPort: http }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: vllm }
spec:
  podSelector: { matchLabels: { app: vllm } }
  ingress: [{ from: [{ podSelector: { matchLabels: { app: codegrep } } }] }]
