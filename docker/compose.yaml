# One server, reachable from this machine only:
#
#   docker compose -f docker/compose.yaml up --wait

name: nearfield

services:
  server:
    image: nearfield
    # There is no published image: never pull one of this name.
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: ["--allow-anonymous"]
    volumes:
      - worlds:/data
    ports:
      # The server accepts anyone who can connect, so this stays on loopback.
      - "127.0.0.1:7420:7420"
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  worlds:
