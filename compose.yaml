# The cluster tier on one machine: docs/cluster.md. Only the proxy is reachable from outside it.
name: groundwell

x-groundwell: &groundwell
  build: .
  image: groundwell
  restart: unless-stopped
  stop_grace_period: 40s
  environment:
    GROUNDWELL_CLUSTER__POSTGRESQL: postgresql://groundwell@postgresql/groundwell
    GROUNDWELL_CLUSTER__OPENSEARCH: http://search1:9200,http://search2:9200,http://search3:9200
    GROUNDWELL_HOME: /tmp/home
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
  volumes:
    - models:/data
  networks: [outside, inside]
  depends_on:
    postgresql: { condition: service_healthy }
    search1: { condition: service_healthy }
    search2: { condition: service_healthy }
    search3: { condition: service_healthy }

x-search: &search
  image: opensearchproject/opensearch:3.5.0
  restart: unless-stopped
  environment:
    discovery.seed_hosts: search1,search2,search3
    cluster.initial_cluster_manager_nodes: search1,search2,search3
    DISABLE_INSTALL_DEMO_CONFIG: "true"
    DISABLE_SECURITY_PLUGIN: "true"
    OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
  networks: [inside]
  healthcheck:
    test: [CMD, curl, -sf, "http://localhost:9200/_cluster/health"]
    interval: 5s
    retries: 60

services:
  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    networks: [outside]
    configs:
      - { source: proxy, target: /etc/caddy/Caddyfile }

  replica:
    <<: *groundwell
    deploy: { replicas: 2 }

  worker:
    <<: *groundwell
    command: [worker]
    healthcheck: { disable: true }
    deploy: { replicas: 2 }

  postgresql:
    image: pgvector/pgvector:0.8.1-pg18
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=1GB, -c, maintenance_work_mem=512MB, -c, max_connections=300]
    shm_size: 1gb
    environment:
      POSTGRES_USER: groundwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - postgresql:/var/lib/postgresql
    networks: [inside]
    healthcheck:
      test: [CMD, pg_isready, -h, localhost, -U, groundwell]
      interval: 5s
      retries: 60

  search1:
    <<: *search
    hostname: search1
    volumes: ["search1:/usr/share/opensearch/data"]
  search2:
    <<: *search
    hostname: search2
    volumes: ["search2:/usr/share/opensearch/data"]
  search3:
    <<: *search
    hostname: search3
    volumes: ["search3:/usr/share/opensearch/data"]

configs:
  proxy:
    content: |
      :8000 {
        reverse_proxy {
          dynamic a replica 8000 {
            refresh 2s
          }
          lb_try_duration 5s
        }
      }

networks:
  outside:
  inside: { internal: true }

volumes:
  models:
  postgresql:
  search1:
  search2:
  search3:
