# The nodes keep nothing of their own, so they are a Deployment, and go by their pods' addresses.

apiVersion: apps/v1
kind: Deployment
metadata:
  name: nearfield
spec:
  replicas: 3
  strategy:
    # A new node is there to take the worlds before an old one drains.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: nearfield}
  template:
    metadata:
      labels: {app: nearfield}
    spec:
      automountServiceAccountToken: false
      # The variables for a Service of this name would start with NEARFIELD_, as flags do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: nearfield}
      containers:
        - name: nearfield
          image: nearfield
          args:
            # An IPv6 address needs the brackets, and the server drops them from any other.
            - --advertise=[$(POD_IP)]:7420
            - --etcd=nearfield-etcd:2379
            - --postgres=postgresql://nearfield@nearfield-postgres/nearfield
            - --tokens=/etc/nearfield/tokens
            # There is no TLS here, so keep the Service to a network that you trust.
            - --allow-plaintext
            - --metrics=0.0.0.0:9420
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: nearfield, key: postgres-password}
          ports:
            - {name: grpc, containerPort: 7420}
            - {name: metrics, containerPort: 9420}
          # A node is not ready while etcd is down, which restarting it would not mend.
          readinessProbe:
            grpc: {port: 7420}
            periodSeconds: 2
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: tokens, mountPath: /etc/nearfield, readOnly: true}
      volumes:
        - name: tokens
          secret:
            secretName: nearfield
            items:
              - {key: tokens, path: tokens}
---
apiVersion: v1
kind: Service
metadata:
  name: nearfield
spec:
  selector: {app: nearfield}
  ports:
    - {name: grpc, port: 7420}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nearfield
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: nearfield}
