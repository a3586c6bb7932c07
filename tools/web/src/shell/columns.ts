// SPDX-License-Identifier: GPL-2.0
// What lib/format/columns.c writes: blocks of a JSON head and named arrays of numbers.

const ARRAYS = { u8: Uint8Array, u32: Uint32Array, f64: Float64Array };
const PREFIX_BYTES = 8;

export type Numbers = Uint8Array | Uint32Array | Float64Array;

export interface Block<Head> {
  head: Head;
  columns: Record<string, Numbers>;
}

interface Layout {
  columns: { name: string; type: keyof typeof ARRAYS; count: number }[];
}

function padded(bytes: number): number {
  return Math.ceil(bytes / 8) * 8;
}

export function readBlocks<Head>(buffer: ArrayBuffer): Block<Head>[] {
  const blocks: Block<Head>[] = [];

  for (let offset = 0; offset < buffer.byteLength;) {
    const length = new DataView(buffer).getUint32(offset + 4, true);
    const text = new TextDecoder().decode(new Uint8Array(buffer, offset + PREFIX_BYTES, length));
    const head = JSON.parse(text) as Head & Layout;
    const columns: Record<string, Numbers> = {};

    offset += PREFIX_BYTES + padded(length);
    for (const { name, type, count } of head.columns) {
      columns[name] = new ARRAYS[type](buffer, offset, count);
      offset += padded(columns[name].byteLength);
    }
    blocks.push({ head, columns });
  }
  return blocks;
}
