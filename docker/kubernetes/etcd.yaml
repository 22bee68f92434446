# One member, which only the nodes may reach. While it is down no world answers, so in production
# point --etcd at three or five.

apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nearfield-etcd
spec:
  serviceName: nearfield-etcd
  selector:
    matchLabels: {app: nearfield-etcd}
  template:
    metadata:
      labels: {app: nearfield-etcd}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: etcd
          image: quay.io/coreos/etcd:v3.5.21
          command:
            - etcd
            - --data-dir=/data/etcd
            - --listen-client-urls=http://0.0.0.0:2379
            - --advertise-client-urls=http://nearfield-etcd:2379
            - --auto-compaction-retention=1h
          readinessProbe:
            httpGet: {path: /health, port: 2379}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: nearfield-etcd
spec:
  selector: {app: nearfield-etcd}
  ports:
    - {name: etcd, port: 2379}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nearfield-etcd
spec:
  podSelector:
    matchLabels: {app: nearfield-etcd}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: nearfield}
      ports:
        - port: 2379
