# SPDX-License-Identifier: GPL-2.0
server: {listen: "127.0.0.1:7470"}
token-files: {send: send.token, read: read.token, control: control.token}
store:
  place: http://127.0.0.1:8123
  cluster: profiles
  shards: ["http://127.0.0.1:8123"]
  database: kstrobe
  timeout: 20s
retention: {raw: 3d, hourly: 30d}
schemas: [ours.schema]
symbols: {debuginfod: ["http://127.0.0.1:8002"], ask-hosts: true, source-dirs: [.], keep-code: false, claim: 1m, cache: 1G}
fleet: {config: fleet.yaml, poll-interval: 5s, timeout: 1m, tuning-interval: 12h}
alerts:
  shop: {service: shop, binary: shop, wait: 5m, fail-above: 5%, where: host == web1, url: "http://127.0.0.1:8080/hook"}
