// SPDX-License-Identifier: GPL-2.0
// A tree of calls in columns. It can be thousands deep, so nothing here recurses.

export type FrameKind = "user" | "kernel" | "marker" | "label";

/** Each array has a member for every frame. */
export interface Frames {
  names: string[];
  kinds: FrameKind[];
  languages: string[];
  binaries: string[];
  files: string[];
  lines: number[];
  /** Of a frame that stands for a label. Its value is null for the samples that lack the key. */
  labels: ([key: string, value: string | null] | null)[];
}

/** Calls are listed depth first, from the root at index 0. */
export interface CallColumns extends Frames {
  frame: ArrayLike<number>;
  depth: ArrayLike<number>;
  total: ArrayLike<number>;
  self: ArrayLike<number>;
}

export interface Matches {
  /** For each frame, 1 if its name matches. */
  frames: Uint8Array;
  /** The weight of the stacks that hold a match; each counts once. */
  total: number;
}

export const ROOT = 0;

/** As reports write it. */
export function functionTitle(name: string, isKernel: boolean): string {
  return isKernel ? `${name} [k]` : name;
}

export function frameTitle(frames: Frames, frame: number): string {
  return functionTitle(frames.names[frame], frames.kinds[frame] === "kernel");
}

/** Such as "deflate.c:120", or nothing. */
export function framePlace(frames: Frames, frame: number): string {
  const file = frames.files[frame].replace(/.*\//, "");

  return file && frames.lines[frame] ? `${file}:${frames.lines[frame]}` : file;
}

export class CallTree {
  readonly parent: Int32Array;
  /** The index just past a call's last descendant. */
  readonly end: Int32Array;
  /** The weight that lies to the left of a call. */
  readonly start: Float64Array;

  constructor(readonly columns: CallColumns) {
    const { depth, total } = columns;
    const count = depth.length;
    const parent = (this.parent = new Int32Array(count));
    const end = (this.end = new Int32Array(count).fill(count));
    const start = (this.start = new Float64Array(count));

    for (let call = ROOT + 1; call < count; call++) {
      let above = call - 1;
      let left = start[above];

      // The last call that this one ends is its neighbour to the left.
      for (; depth[above] >= depth[call]; above = parent[above]) {
        end[above] = call;
        left = start[above] + total[above];
      }
      parent[call] = above;
      start[call] = left;
    }
  }

  name(call: number): string {
    return this.columns.names[this.columns.frame[call]];
  }

  title(call: number): string {
    return frameTitle(this.columns, this.columns.frame[call]);
  }

  callees(call: number): number[] {
    const callees = [];
    for (let callee = call + 1; callee < this.end[call]; callee = this.end[callee]) callees.push(callee);
    return callees;
  }

  /** A root that stands for everything is no frame, so it never matches. */
  search(test: (name: string) => boolean): Matches {
    const { names, kinds, frame, total } = this.columns;
    const matches = { frames: Uint8Array.from(names, (name) => Number(test(name))), total: 0 };

    if (kinds[frame[ROOT]] === "label") matches.frames[frame[ROOT]] = 0;
    for (let call = ROOT; call < frame.length;) {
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

/** From the columns of lib/format/graph.c, which has only the weights of the calls where stacks end. */
export function unpackTree(frames: Frames, columns: Record<string, ArrayLike<number>>): CallTree {
  const { frame, depth, self_call: weighed, self: weights } = columns;
  const self = new Float64Array(depth.length);
  const total = new Float64Array(depth.length);
  // By depth, the totals of the calls that wait for their caller.
  const waiting = new Float64Array(depth.length + 1);

  for (let call = depth.length - 1, next = weighed.length - 1; call >= ROOT; call--) {
    const level = depth[call];
    let sum = waiting[level + 1];

    if (next >= 0 && weighed[next] === call) sum += self[call] = weights[next--];
    total[call] = sum;
    waiting[level] += sum;
    waiting[level + 1] = 0;
  }
  return new CallTree({ ...frames, frame, depth, total, self });
}

/** Takes calls depth first. */
export class TreeBuilder {
  private readonly calls = {
    frame: [] as number[],
    depth: [] as number[],
    total: [] as number[],
    self: [] as number[],
  };

  add(frame: number, depth: number, total: number, self: number): void {
    this.calls.frame.push(frame);
    this.calls.depth.push(depth);
    this.calls.total.push(total);
    this.calls.self.push(self);
  }

  finish(frames: Frames): CallTree {
    return new CallTree({ ...frames, ...this.calls });
  }
}
