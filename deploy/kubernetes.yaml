# triglot as a sidecar, for Kubernetes 1.29 or later. Replace both images, and create the Secret first:
#   kubectl create secret generic anthropic --from-file=api-key=key.txt
# Do not mount the ConfigMap or the Secret with subPath, which Kubernetes never updates.
apiVersion: v1
kind: ConfigMap
metadata:
  name: triglot
data:
  config.yaml: |
    admin_listen: ":9484"
    upstreams:
      claude:
        url: anthropic
        api_key_file: /run/secrets/triglot/api-key
    models:
      claude-opus-5:
        aliases: ["gpt-*"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      initContainers:
        - name: triglot
          image: triglot
          restartPolicy: Always
          args: [--config, /etc/triglot/config.yaml]
          ports:
            - {name: admin, containerPort: 9484}
          startupProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/triglot, readOnly: true}
            - {name: key, mountPath: /run/secrets/triglot, readOnly: true}
      containers:
        - name: app
          image: app
          env:
            - {name: OPENAI_BASE_URL, value: "http://127.0.0.1:8484/v1"}
            - {name: OPENAI_API_KEY, value: unused}
      volumes:
        - {name: config, configMap: {name: triglot}}
        - {name: key, secret: {secretName: anthropic}}
