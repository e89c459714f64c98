apiVersion: v1
kind: Service
metadata:
  name: sublink
spec:
  selector: {app.kubernetes.io/name: sublink}
  ports:
    - {name: http, port: 8000, targetPort: http, appProtocol: http}
    - {name: grpc, port: 8001, targetPort: grpc, appProtocol: grpc}
---
# A gRPC connection stays with one pod. This name resolves to every ready pod, so a client can use them all.
apiVersion: v1
kind: Service
metadata:
  name: sublink-pods
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: sublink}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc, appProtocol: grpc}
    - {name: metrics, port: 8002, targetPort: metrics}
