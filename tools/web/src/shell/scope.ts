// SPDX-License-Identifier: GPL-2.0
// Which samples the page is about. These keys of the URL pass from view to view, and the others are each view's own.

import { address, changed, type Changes, go, useAddress } from "./address";
import type { Amount, Summary, Survey } from "./answers";
import { type Answer, useJson } from "./api";

/** Parameters of the server's, under their own names. */
const PASSED_KEYS = ["since", "until", "run", "file", "schema", "event", "profiler", "value"];
/** `from` and `to` are a range that was picked on a chart, in seconds since 1970. */
const SCOPE_KEYS = [...PASSED_KEYS, "where", "from", "to"];

function pick(query: URLSearchParams, keys: string[]): Changes {
  return Object.fromEntries(keys.map((key) => [key, query.getAll(key)]));
}

/** The condition for a picked range, whose keys begin with `prefix`; or nothing. */
export function rangeCondition(query: URLSearchParams, prefix = ""): string {
  const [from, to] = [query.get(`${prefix}from`), query.get(`${prefix}to`)];

  return [from && `time >= @${from}`, to && `time < @${to}`].filter(Boolean).join(" and ");
}

export function scopeOf(query: URLSearchParams): Changes {
  return { ...pick(query, PASSED_KEYS), where: [...query.getAll("where"), rangeCondition(query)] };
}

/** The parameters that choose the samples. */
export function useScope(): Changes {
  return scopeOf(useAddress());
}

export function useSurvey(): Answer<Survey> {
  return useJson<Survey>("/v1/query", { ...useScope(), format: "survey" }, { yields: true });
}

/** The unit of the values in an answer, which are weights unless samples were asked for. */
export function unitOf(summary: Pick<Summary, "unit">): string {
  return address().get("value") === "samples" ? "count" : summary.unit;
}

export function valueOf(amount: Amount): number {
  return address().get("value") === "samples" ? amount.samples : amount.weight;
}

/** A link to another view of the same samples. */
export function viewHref(view: string, changes: Changes = {}): string {
  return `?${changed(new URLSearchParams(), { view, ...pick(address(), SCOPE_KEYS), ...changes }).toString()}`;
}

function inQuotes(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&")}"`;
}

/** Any text as a value of the query language. */
export function quote(text: string): string {
  return /^[\w./-]+$/.test(text) && !/^(and|or|not)$/i.test(text) ? text : inQuotes(text);
}

/** A label's key, in quotes where it would be taken for a word of the language. */
export function quoteKey(key: string): string {
  const reserved = /^(leaf(\..*)?|function|file|line|binary|kind|time|has|frame|in|calls|reaches)$/i;

  return reserved.test(key) || !/^[a-z_]/i.test(key) ? inQuotes(key) : quote(key);
}

/** The value of `where` that also asks for `condition`, or with `isExcluded` for its opposite. */
export function narrowed(condition: string, isExcluded = false): string {
  const where = address().get("where") ?? "";
  const added = isExcluded ? `not (${condition})` : condition;

  if (!where.trim()) return added;
  if (/\bor\b|\|\|/i.test(where)) return `(${where}) and ${added}`;
  return ` and ${where} and `.includes(` and ${added} and `) ? where : `${where} and ${added}`;
}

export function addFilter(condition: string, isExcluded = false): void {
  go({ where: narrowed(condition, isExcluded) });
}
