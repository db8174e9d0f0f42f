# Set the image, the bucket and the operator's hash. The Secret `codegrep` holds the AWS_ variables.
apiVersion: v1
kind: ConfigMap
metadata: { name: codegrep }
data:
  codegrep.toml: |
    version = 1
    listen = "0.0.0.0:8377"
    store = "s3://BUCKET/codegrep"
    cache = "/var/cache/codegrep"
    hosts = ["codegrep"]
    operator_tokens = ["sha256:..."]

    [server]
    poll_seconds = 2

    [git]
    hosts = ["github.com"]

    [models.codescout]
    source = "http://vllm:8000/v1"
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: codegrep }
spec:
  selector: { matchLabels: { app: codegrep } }
  strategy: { rollingUpdate: { maxUnavailable: 0 } }
  template:
    metadata: { labels: { app: codegrep } }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: { app: codegrep } }
      containers:
        - name: codegrep
          # No registry has this name, so that nobody else's image can be pulled in its place.
          image: registry.invalid/codegrep
          envFrom: [{ secretRef: { name: codegrep } }]
          ports: [{ name: http, containerPort: 8377 }]
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, periodSeconds: 5 }
          # The Service stops sending before the server stops listening.
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 8Gi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: configuration, mountPath: /etc/codegrep, readOnly: true }
            - { name: cache, mountPath: /var/cache/codegrep }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: configuration, configMap: { name: codegrep } }
        - { name: cache, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: codegrep }
spec:
  selector: { app: codegrep }
  ports: [{ name: http, port: 8377, targetPort: http }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: codegrep }
spec:
  maxUnavailable: 1
  selector: { matchLabels: { app: codegrep } }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: codegrep }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: codegrep }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: 60 } }
