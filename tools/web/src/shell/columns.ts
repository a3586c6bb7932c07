// SPDX-License-Identifier: GPL-2.0
// What lib/format/columns.c writes: blocks of a JSON head and named arrays of numbers.

const ARRAYS = { u8: Uint8Array, u16: Uint16Array, u32: Uint32Array, f64: Float64Array };
const PREFIX_BYTES = 8;

export type Numbers = Uint8Array | Uint16Array | Uint32Array | Float64Array;

export interface Block<Head> {
  head: Head;
  columns: Record<string, Numbers>;
}

export interface Layout {
  columns: { name: string; type: keyof typeof ARRAYS; count: number }[];
}

function padded(bytes: number): number {
  return Math.ceil(bytes / 8) * 8;
}

/** As a page holds them: a text in base64 for each. */
export function decodeColumns({ columns }: Layout, texts: string[]): Record<string, Numbers> {
  const decode = (text: string): ArrayBuffer => {
    const binary = atob(text);
    const bytes = new Uint8Array(binary.length);

    for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
    return bytes.buffer;
  };

  return Object.fromEntries(columns.map(({ name, type }, index) => [name, new ARRAYS[type](decode(texts[index]))]));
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
