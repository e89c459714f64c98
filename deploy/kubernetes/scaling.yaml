# Python on the CPU fills up long before the GPU does, so scale on waiting and not on the GPU's load.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sublink
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sublink}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Pods
      pods:
        metric: {name: sublink_queue_seconds}  # defined in ../prometheus-adapter.yaml
        target: {type: AverageValue, averageValue: 100m}
  behavior:
    # Waiting grows much faster than load, so it overstates how many pods are missing.
    scaleUp:
      policies: [{type: Pods, value: 2, periodSeconds: 120}]
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sublink
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: sublink}
