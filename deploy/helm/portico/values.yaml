image:
  # Required. No image is published: build the Dockerfile, and push it to a registry of your own.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

models:
  # Any volume source, such as {persistentVolumeClaim: {claimName: models}}. It is mounted read-only at /models.
  volume: {}
  # The arguments of `portico serve`, each [NAME=]SOURCE. By default, all of the volume.
  # One such as hf:ORG/NAME or s3://BUCKET/PATH needs the image's `pull` variant.
  sources: []

# More flags of `portico serve`, and variables as a container takes them.
args: []
env: []

# The CPU limit sets the number of threads, and the memory limit the bytes that requests may hold.
resources:
  requests: {cpu: 1, memory: 2Gi}
  limits: {cpu: 1, memory: 2Gi}

# Not used while autoscaling is on.
replicas: 2

autoscaling:
  # It needs metrics-server, and an adapter that offers portico_queue_depth as a pod's custom metric.
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Waiting requests per pod.
  queueDepth: 8
  # Queues are empty whenever there are enough pods. This target says how many can then be spared.
  cpuPercent: 75

disruptionBudget:
  enabled: true
  maxUnavailable: 1

drain:
  # How long a stopping pod still takes requests, while proxies learn that it is going.
  delaySeconds: 10
  # How long it then has to finish them.
  timeoutSeconds: 30

tls:
  # A Secret with tls.crt and tls.key.
  secret: ""
  # A Secret with ca.crt. Clients must then show a certificate that it signed.
  clientCaSecret: ""

apiKeys:
  # A Secret whose entry `keys` is the file of keys.
  secret: ""

service:
  type: ClusterIP
  port: 8000
  annotations: {}

serviceAccountName: ""
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
affinity: {}
