# SPDX-License-Identifier: GPL-2.0
"""run.py [NAME...]: measures kstrobe beside its peers. A missed target is reported, and is not an error."""

import sys

import brief_runs
import clickhouse_cost
import collector_cost
import daemon_cost
import fdo_gain
import file_size
import first_paint
import heap_cost
import hit_cost
import label_cost
import sample_cost
import scaling
import schema_speed
import script_cost
import script_counts
import switch_cost
import symbols
import timeline_redraw
import whole_stacks

BENCHMARKS = {"script-cost": script_cost.measure_cost, "script-counts": script_counts.run,
              "sample-cost": sample_cost.run, "file-size": file_size.run, "brief-runs": brief_runs.run,
              "symbols": symbols.run, "whole-stacks": whole_stacks.run, "switch-cost": switch_cost.run,
              "label-cost": label_cost.run, "daemon-cost": daemon_cost.measure_instructions,
              "daemon-memory": daemon_cost.measure_memory, "schema-speed": schema_speed.run,
              "collector-sqlite": collector_cost.on_sqlite, "collector-clickhouse": clickhouse_cost.run,
              "heap-cost": heap_cost.run, "hit-cost": hit_cost.run, "fdo-gain": fdo_gain.run,
              "first-paint": first_paint.run, "timeline-redraw": timeline_redraw.run, "scaling": scaling.run}

if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"no benchmark is named {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"Measuring {name}", file=sys.stderr, flush=True)
    BENCHMARKS[name]()
