# One server, which only the nodes may reach. It holds the only copy of the worlds, so in production
# point --postgres at one that is replicated and backed up.

apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nearfield-postgres
spec:
  serviceName: nearfield-postgres
  selector:
    matchLabels: {app: nearfield-postgres}
  template:
    metadata:
      labels: {app: nearfield-postgres}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        # The image's own user.
        runAsUser: 999
        fsGroup: 999
        # It refuses a folder that its group may write to, as it would be after a remount.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: docker.io/library/postgres:15
          env:
            - {name: PGDATA, value: /data/postgres}
            - {name: POSTGRES_USER, value: nearfield}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: nearfield, key: postgres-password}
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=nearfield]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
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
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: nearfield-postgres
spec:
  selector: {app: nearfield-postgres}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nearfield-postgres
spec:
  podSelector:
    matchLabels: {app: nearfield-postgres}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: nearfield}
      ports:
        - port: 5432
