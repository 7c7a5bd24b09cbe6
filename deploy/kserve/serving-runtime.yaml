# An InferenceService chooses this with `runtime: portico`. Put your own image below before you apply it.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: portico
spec:
  annotations:
    prometheus.kserve.io/port: "8080"
    prometheus.kserve.io/path: /metrics
  # None has autoSelect, so services that name no runtime keep the one that they have.
  supportedModelFormats:
    - {name: onnx, version: "1"}
    - {name: openvino_ir}
    - {name: paddle, version: "2"}
    - {name: tensorflow, version: "1"}
    - {name: tensorflow, version: "2"}
    - {name: tflite}
  protocolVersions: [v2, grpc-v2, v1, grpc-v1]
  containers:
    - name: kserve-container
      image: portico:0.1.0
      # KServe puts the model in /mnt/models, and routes requests by the service's name to port 8080.
      # The drain fits in a pod's default 30 seconds.
      args:
        - serve
        - "{{.Name}}=/mnt/models"
        - --port=8080
        - --drain-delay=10s
        - --drain-timeout=15s
      ports:
        - {containerPort: 8080, protocol: TCP}
      # KServe's own probe only connects, which succeeds while the model is still loading.
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
        periodSeconds: 2
        timeoutSeconds: 2
      resources:
        requests: {cpu: "1", memory: 2Gi}
        limits: {cpu: "1", memory: 2Gi}
      securityContext:
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
