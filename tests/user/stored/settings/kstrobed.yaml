# SPDX-License-Identifier: GPL-2.0
host: web1
spool: {folder: spool, size: 1G, age: 3d, rotate: 5m, write-rate: 1M}
stream: {write-rate: 4M}
control: {folder: run, group: root}
metrics: {listen: "127.0.0.1:7471"}
tuning: {interval: 12h}
capture: {source: module}
budget: {cpu: 50%, memory: 64G, window: 2m, runs: 16, queue: 8, duration: 5m, counters: 2}
schemas: [ours.schema]
collector:
  url: http://127.0.0.1:7470
  token-file: send.token
  write-rate: 1M
  remote-symbols: true
  send-binaries: true
  take-config: false
  take-runs: false
  take-scripts: true
otlp: {url: "http://127.0.0.1:4318", labels: [host]}
pyroscope: {url: "http://127.0.0.1:4040", headers: {X-Scope-OrgID: shop}}
profiles:
  cpu: {event: timer, frequency: 29, budget: 1%, window: 5s, ring-size: 1M, unwind: fp, max-depth: 256, priority: 61}
  offcpu: {enabled: false}
  faults: {every: 1h, duration: 2s, period: 500, sample-cpu: true, raw: true, no-attach: true}
  wall: {every: 1h, timeline: true, idle: true, csw: task-clock}
  reads: {profiler: latency, function: ["kernel:vfs_read"], every: 1h}
  parsing: {script: parse, every: 10m}
services:
  shop:
    unit: shop.service
    cgroup: /shop.slice
    container: 0123456789ab
    executable: /opt/shop/*
    schemas: [allocation]
    profiles: {cpu: {samples-per-hour: 30000}}
triggers:
  hot: {service: shop, cpu-above: 300%, for: 5s, duration: 20s, cool-down: 5m}
  large: {service: shop, memory-above: 8G}
  born: {service: shop, process-starts: true}
  crowded: {cpu-pressure-above: 20%}
  cramped: {memory-pressure-above: 20%}
  stalled: {io-pressure-above: 20%}
