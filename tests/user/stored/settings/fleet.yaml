# SPDX-License-Identifier: GPL-2.0
scripts: [conf.d/parse.bt]
schemas: [ours.schema]
profiles: {parsing: {script: parse, every: 10m}}
