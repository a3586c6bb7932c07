// SPDX-License-Identifier: GPL-2.0
// The views, in the order of their tabs.

import type { FunctionComponent } from "preact";

import { CompareView } from "../views/compare/view";
import { ControlView } from "../views/control/view";
import { FlameView } from "../views/flame/view";
import { OverviewView } from "../views/overview/view";
import { TimelineView } from "../views/timeline/view";
import { SourceView } from "../views/source/view";
import type { About } from "./answers";

export interface View {
  /** The value of `view` in the URL. */
  name: string;
  title: string;
  component: FunctionComponent<{ about: About }>;
  /** It is about no samples, so the query bar and the status line are left out. */
  isUnscoped?: boolean;
  isOffered?: (about: About) => boolean;
}

const hasHosts = (about: About): boolean => about.kind !== "files";

export const VIEWS: View[] = [
  { name: "overview", title: "Overview", component: OverviewView },
  { name: "flame", title: "Flame graph", component: FlameView },
  { name: "source", title: "Source", component: SourceView },
  { name: "compare", title: "Compare", component: CompareView },
  { name: "timeline", title: "Timeline", component: TimelineView },
  { name: "control", title: "Control", component: ControlView, isUnscoped: true, isOffered: hasHosts },
];
