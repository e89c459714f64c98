apiVersion: apps/v1
kind: Deployment
metadata:
  name: sublink
spec:
  # No replicas: the autoscaler owns that number, and applying one would reset it.
  selector:
    matchLabels: {app.kubernetes.io/name: sublink}
  strategy:
    # A surge would wait for ever where every GPU is taken.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sublink}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8002"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would set SUBLINK_* variables of their own
      terminationGracePeriodSeconds: 45  # the pause below, and the server's time to drain
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: sublink}
      containers:
        - name: sublink
          image: sublink
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          resources:
            requests: {cpu: "4", memory: 12Gi}  # a core for each of the image's THREADS
            limits: {memory: 12Gi, nvidia.com/gpu: 1}
          startupProbe:
            exec: {command: [sublink-probe]}
            periodSeconds: 5
            timeoutSeconds: 20
            failureThreshold: 60
          readinessProbe:
            exec: {command: [sublink-probe]}
            periodSeconds: 10
            timeoutSeconds: 20
            failureThreshold: 2
          livenessProbe:
            exec: {command: [sublink-probe]}
            periodSeconds: 20
            timeoutSeconds: 20
            failureThreshold: 4
          lifecycle:
            preStop:
              # Requests keep coming until every node has heard that this pod is leaving.
              exec: {command: [sleep, "10"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: shared-memory, mountPath: /dev/shm}
            - {name: scratch, mountPath: /tmp}
      volumes:
        # Python models pass tensors through shared memory, and the default 64 MB runs out under load.
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 2Gi}
        - name: scratch
          emptyDir: {sizeLimit: 4Gi}
