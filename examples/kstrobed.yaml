# SPDX-License-Identifier: GPL-2.0
# kstrobed's settings; see kstrobed.yaml(5). Files in conf.d/ are laid over this one.
# `kstrobed --check` names any mistake, and SIGHUP takes the files into use.

# The defaults:
#spool:
#  size: 256M
#  age: 7d
#profiles:
#  cpu: {event: timer, frequency: 19}
#  offcpu: {every: 15m, duration: 5s}
#  faults: {every: 15m, duration: 5s, period: 1000}

# Examples:
#metrics:
#  listen: 127.0.0.1:7471
#services:
#  web:
#    unit: nginx.service
#    schemas: [allocation]
#    profiles:
#      offcpu: {samples-per-hour: 30000}
#triggers:
#  web-is-hot:
#    service: web
#    cpu-above: 300%
#    for: 5s
