// SPDX-License-Identifier: GPL-2.0
// A tree of calls in columns. It can be thousands deep, so nothing here recurses.

export type FrameKind = "user" | "kernel" | "marker" | "label";

/** Calls are listed depth first, from the root at index 0. `frame` indexes `names` and `kinds`. */
export interface CallColumns {
  names: string[];
  kinds: FrameKind[];
  frame: number[];
  depth: number[];
  total: number[];
  self: number[];
}

export interface Matches {
  /** For each frame, 1 if its name matches. */
  frames: Uint8Array;
  /** The weight of the stacks that hold a match; each counts once. */
  total: number;
}

export const ROOT = 0;

export class CallTree {
  readonly parent: Int32Array;
  /** The index just past a call's last descendant. */
  readonly end: Int32Array;
  /** The weight that lies to the left of a call. */
  readonly start: Float64Array;

  constructor(readonly columns: CallColumns) {
    const { depth, total } = columns;
    const count = depth.length;
    const path: number[] = [];
    const nextStart: number[] = [0];

    this.parent = new Int32Array(count);
    this.end = new Int32Array(count).fill(count);
    this.start = new Float64Array(count);

    for (let call = 0; call < count; call++) {
      for (const finished of path.splice(depth[call])) this.end[finished] = call;
      this.parent[call] = path.at(-1) ?? ROOT;
      this.start[call] = nextStart[depth[call]];
      nextStart[depth[call]] += total[call];
      nextStart[depth[call] + 1] = this.start[call];
      path.push(call);
    }
  }

  name(call: number): string {
    return this.columns.names[this.columns.frame[call]];
  }

  kind(call: number): FrameKind {
    return this.columns.kinds[this.columns.frame[call]];
  }

  callees(call: number): number[] {
    const callees = [];
    for (let callee = call + 1; callee < this.end[call]; callee = this.end[callee]) callees.push(callee);
    return callees;
  }

  /** The root stands for everything and is no frame, so it never matches. */
  search(test: (name: string) => boolean): Matches {
    const { names, frame, total } = this.columns;
    const matches = { frames: Uint8Array.from(names, (name) => Number(test(name))), total: 0 };

    matches.frames[frame[ROOT]] = 0;
    for (let call = ROOT; call < frame.length; ) {
      if (matches.frames[frame[call]]) {
        matches.total += total[call];
        call = this.end[call];
      } else {
        call++;
      }
    }
    return matches;
  }
}
