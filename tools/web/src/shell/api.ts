// SPDX-License-Identifier: GPL-2.0
// Requests to the server that served the page. Components that ask the same thing share one request.

import { useLayoutEffect, useState } from "preact/hooks";

import { changed, type Changes } from "./address";
import { type Block, readBlocks } from "./columns";
import { Signal } from "./signal";

const TOKEN_KEY = "kstrobe-token";
const KEPT_ANSWERS = 8;
const KEPT_MS = 60_000;

/** `status` is 0 where the server did not answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Answer<Value> {
  /** While it is loading, and beside an error, this is the last value that came. */
  value?: Value;
  error?: ApiError;
  loading: boolean;
}

export interface AskOptions {
  /** Asks again this long after each answer, without showing that it loads. */
  everyMs?: number;
  /** Waits for the requests that do not, so that they have the server to themselves. */
  yields?: boolean;
}

interface Shared {
  result: Promise<unknown>;
  /** Only until the answer has come. */
  controller?: AbortController;
  yields: boolean;
  users: number;
  expiry: number;
}

const shared = new Map<string, Shared>();
const generation = new Signal(0);

/** Asks again for all that is on the page. */
export function refresh(): void {
  shared.clear();
  generation.value++;
}

/** It lasts as long as the tab, and is never part of a URL. */
export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
  refresh();
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(0, `The server did not answer: ${String(error)}`);
}

/** Relative, so that the viewer also works below a proxy's prefix. */
function urlOf(path: string, parameters: Changes): string {
  return `.${path}?${changed(new URLSearchParams(), parameters).toString()}`;
}

async function request(url: string, init: RequestInit): Promise<Response> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const response = await fetch(url, { ...init, headers: token ? { Authorization: `Bearer ${token}` } : {} });

  if (!response.ok) throw new ApiError(response.status, (await response.text()).trimEnd());
  return response;
}

/** One request, which nothing shares. It rejects with what `asApiError` takes. */
export function send(method: string, path: string, parameters: Changes = {}, body?: string): Promise<Response> {
  return request(urlOf(path, parameters), { method, body });
}

/** Of those that are going on once the components that are being drawn have all asked. */
async function othersAnswered(): Promise<void> {
  await Promise.resolve();
  await Promise.allSettled([...shared.values()].filter(({ yields }) => !yields).map(({ result }) => result));
}

function share(
  url: string,
  read: (response: Response) => Promise<unknown>,
  { everyMs, yields = false }: AskOptions,
): Shared {
  const known = shared.get(url);
  if (known && known.expiry > Date.now()) return known;

  const controller = new AbortController();
  const start = (): Promise<Response> => request(url, { signal: controller.signal });
  const result = (yields ? othersAnswered().then(start) : start()).then(read);
  const made: Shared = { result, controller, yields, users: 0, expiry: Infinity };

  result.then(
    () => Object.assign(made, { controller: undefined, expiry: Date.now() + (everyMs ? 0 : KEPT_MS) }),
    () => (made.expiry = 0),
  );
  shared.delete(url);
  shared.set(url, made);
  for (const old of [...shared.keys()].slice(0, -KEPT_ANSWERS)) shared.delete(old);
  return made;
}

function leave(entry: Shared): void {
  if (--entry.users || !entry.controller) return;
  entry.expiry = 0;
  entry.controller.abort();
}

function useAnswer<Value>(
  path: string,
  parameters: Changes | undefined,
  read: (response: Response) => Promise<Value>,
  options: AskOptions,
): Answer<Value> {
  const { everyMs } = options;
  const url = parameters && urlOf(path, parameters);
  const key = `${generation.use()} ${url ?? ""}`;
  const [last, setLast] = useState<{ key?: string; value?: Value; error?: ApiError }>({});
  const [round, setRound] = useState(0);

  useLayoutEffect(() => {
    if (!url) return undefined;

    const entry = share(url, read, options);
    let isWanted = true;
    let timer: number | undefined;
    const finish = (outcome: { value: Value } | { error: ApiError }): void => {
      if (!isWanted) return;
      setLast(({ value }) => ({ key, value, ...outcome }));
      if (everyMs) timer = setTimeout(() => setRound(round + 1), everyMs);
    };

    entry.users++;
    entry.result.then(
      (value) => finish({ value: value as Value }),
      (error: unknown) => finish({ error: asApiError(error) }),
    );
    return () => {
      isWanted = false;
      clearTimeout(timer);
      leave(entry);
    };
  }, [key, round, everyMs]);

  return { value: last.value, error: last.key === key ? last.error : undefined, loading: last.key !== key };
}

/** Nothing is asked while `parameters` is undefined. */
export function useJson<Value>(path: string, parameters: Changes | undefined, options: AskOptions = {}): Answer<Value> {
  return useAnswer(path, parameters, (response) => response.json() as Promise<Value>, options);
}

/** Most answers are one block. */
export function useColumns<Head>(path: string, parameters: Changes | undefined): Answer<Block<Head>[]> {
  return useAnswer(path, parameters, async (response) => readBlocks<Head>(await response.arrayBuffer()), {});
}
