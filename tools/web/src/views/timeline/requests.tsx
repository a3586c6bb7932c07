// SPDX-License-Identifier: GPL-2.0
// From endpoints over their distribution to single requests. Its keys in the URL are `endpoint` and `latency`.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { describeRoundTime } from "../../amount";
import { type Column, Table } from "../../parts/table";
import { type Changes, href, useAddress } from "../../shell/address";
import { around, describeTime } from "./axis";
import type { Events } from "./events";
import { type Bucket, histogram, percentile, requestsByEndpoint } from "./latencies";
import type { Steering } from "./steering";
import { describeLength } from "./tooltip";

type Group = [endpoint: string | undefined, requests: number[]];

export interface RequestsProps {
  events: Events;
  test: (event: number) => boolean;
  selected?: number;
  steering: Steering;
}

function Endpoints({ events, groups, chosen }: { events: Events; groups: Group[]; chosen?: string }): JSX.Element {
  const latency = (key: string, percent: number): Column<Group> => ({
    key,
    title: key,
    isNumber: true,
    width: "6.2em",
    cell: ([, requests]) => describeLength(percentile(events, requests, percent)),
    value: ([, requests]) => percentile(events, requests, percent),
  });
  const link = ([endpoint]: Group): JSX.Element => (
    <a href={href({ endpoint, latency: undefined })} aria-current={endpoint === chosen} title={endpoint}>
      {endpoint ?? "All"}
    </a>
  );
  const count = ([, requests]: Group): number => requests.length;
  const columns: Column<Group>[] = [
    { key: "endpoint", title: "Endpoint", cell: link, value: ([endpoint]) => endpoint ?? "" },
    {
      key: "count",
      title: "Count",
      isNumber: true,
      width: "5.2em",
      cell: (group) => count(group).toLocaleString("en"),
      value: count,
    },
    latency("p50", 50),
    latency("p99", 99),
  ];

  return <Table label="Endpoints" columns={columns} rows={groups} />;
}

function describeBucket({ least, most }: Bucket): string {
  return `${describeLength(least)} to ${describeLength(most)}`;
}

/** Heights go with the root of the count, so that the few slow ones show. */
function Histogram({ buckets, chosen }: { buckets: Bucket[]; chosen?: Bucket }): JSX.Element {
  const highest = Math.max(...buckets.map(({ requests }) => requests.length));
  const every = Math.ceil(buckets.length / 5);

  return (
    <div class="timeline-histogram" role="group" aria-label="Latencies">
      {buckets.map((bucket, index) => {
        const count = bucket.requests.length;
        const title = `${describeBucket(bucket)}: ${count.toLocaleString("en")}`;
        const link = href({ latency: bucket === chosen ? undefined : String(bucket.most) });

        return (
          <div>
            {count > 0 && (
              <a href={link} title={title} aria-label={title} aria-current={bucket === chosen}>
                <i style={{ height: `${100 * Math.sqrt(count / highest)}%` }} />
              </a>
            )}
            {index % every === 0 && index <= buckets.length - every && <span>{describeRoundTime(bucket.least)}</span>}
          </div>
        );
      })}
    </div>
  );
}

export function Requests({ events, test, selected, steering }: RequestsProps): JSX.Element | null {
  const query = useAddress();
  const byEndpoint = useMemo(() => requestsByEndpoint(events, test), [events, test]);
  const groups = useMemo(() => [...byEndpoint], [byEndpoint]);
  const endpoint = groups.find(([name]) => name === query.get("endpoint"))?.[0];
  const requests = byEndpoint.get(endpoint) ?? [];
  const buckets = useMemo(() => histogram(events, requests), [events, requests]);
  const bucket = buckets.find(({ most }) => String(most) === query.get("latency"));
  if (!requests.length) return null;

  const visiting = (request: number): Changes => ({
    ...steering.selectingRequest(request),
    ...steering.showing(around(events.rangeOf(request))),
  });
  const columns: Column<number>[] = [
    {
      key: "request",
      title: bucket ? describeBucket(bucket) : "Slowest requests",
      cell: (request) => (
        <a
          href={href(visiting(request))}
          aria-current={request === selected}
          title={`At ${describeTime(events.columns.begin[request], 1e6)}`}
        >
          <b>{describeLength(events.columns.weight[request])}</b> {events.nameOf(request)}{" "}
          {events.label(request, "request.id")}
        </a>
      ),
    },
  ];

  return (
    <div class="timeline-requests">
      <Endpoints events={events} groups={groups} chosen={endpoint} />
      <Histogram buckets={buckets} chosen={bucket} />
      <Table label="Requests" columns={columns} rows={bucket?.requests ?? requests} />
    </div>
  );
}
