# Three nodes with one etcd and one PostgreSQL, reachable from this machine only:
#
#   POSTGRES_PASSWORD=... docker compose -f docker/compose.cluster.yaml up --wait

name: nearfield-cluster

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    NEARFIELD_ALLOW_ANONYMOUS: "true"
    NEARFIELD_ETCD: etcd:2379
    NEARFIELD_POSTGRES: postgresql://nearfield@postgres/nearfield
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
  # So that the nodes stop first, and can store their worlds.
  depends_on: [etcd, postgres]
  stop_grace_period: 60s
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # The nodes accept anyone who can connect, so their ports stay on loopback.
  node1:
    <<: *node
    command: ["--advertise", "node1:7420"]
    ports: ["127.0.0.1:7420:7420"]
  node2:
    <<: *node
    command: ["--advertise", "node2:7420"]
    ports: ["127.0.0.1:7421:7420"]
  node3:
    <<: *node
    command: ["--advertise", "node3:7420"]
    ports: ["127.0.0.1:7422:7420"]

  etcd:
    image: quay.io/coreos/etcd:v3.5.21
    command:
      - etcd
      - --data-dir=/data
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      - --auto-compaction-retention=1h
    volumes:
      - etcd:/data
    restart: unless-stopped

  postgres:
    image: docker.io/library/postgres:15
    environment:
      POSTGRES_USER: nearfield
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped

volumes:
  etcd:
  postgres:
