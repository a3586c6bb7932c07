// SPDX-License-Identifier: GPL-2.0
// What may come next in a condition. Only the server parses it; this goes by the last few words.

import type { Survey, Tally } from "../shell/answers";
import { quote, quoteKey } from "../shell/scope";

const MAX_OFFERS = 50;
const TOKEN = /"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[=!<>~&|]+|[(),]|[^\s(),=!<>~&|"']+/g;

const WORDS = {
  function: "a frame's function",
  "leaf.function": "the innermost function",
  binary: "a frame's binary",
  "leaf.binary": "the innermost binary",
  file: "a frame's source file",
  line: "a frame's line",
  kind: "user, kernel or marker",
  "leaf.kind": "user or kernel",
  time: "such as time >= 5s",
  "has(": "a label is there",
  "frame(": "one frame meets all",
  "leaf(": "the innermost frame meets all",
  not: "",
};
const OPERATORS = { "==": "is", "!=": "is not", "=~": "matches", "!~": "does not match", ">": "", "<": "", "in (": "" };
const CHAINS = { calls: "directly", reaches: "through any frames" };

export interface Offer {
  text: string;
  hint: string;
}

export interface Completion {
  /** An offer takes the place of the text from here to the caret. */
  start: number;
  offers: Offer[];
}

function listed(words: Record<string, string>): Offer[] {
  return Object.entries(words).map(([text, hint]) => ({ text, hint }));
}

function unquote(token: string): string {
  return /^["']/.test(token) ? token.replace(/^.|["']$/g, "").replace(/\\(["'\\])/g, "$1") : token;
}

function valuesOf(key: string, survey: Survey): Offer[] {
  const ofFrames: Partial<Record<string, Tally>> = {
    function: survey.functions,
    leaf: survey.functions,
    file: survey.files,
    binary: survey.leaf_binaries,
  };
  const frameKey = key.toLowerCase().replace(/^leaf\./, "");
  const tally = Object.hasOwn(ofFrames, frameKey) ? ofFrames[frameKey] : undefined;
  const values = (tally ?? survey.labels.find((label) => label.key === unquote(key)))?.values ?? [];

  if (frameKey === "kind") return listed({ user: "", kernel: "", marker: "" });
  return values.filter(([text]) => text).map(([text]) => ({ text: quote(text), hint: "" }));
}

function labelKeys(survey: Survey): Offer[] {
  return survey.labels.map(({ key, distinct }) => ({
    text: quoteKey(key),
    hint: `label, ${distinct} ${distinct === 1 ? "value" : "values"}`,
  }));
}

function offersAfter(tokens: string[], survey: Survey): Offer[] {
  const [last = "", second = "", third = ""] = tokens.slice(-3).reverse();
  const open = tokens.lastIndexOf("(");
  const isComparison = (token: string): boolean => /^(=+|=?~|!=|!~|<>|[<>]=?)$/.test(token);
  const isChain = (token: string): boolean => /^(calls|reaches)$/i.test(token);

  if (isComparison(last)) return valuesOf(second, survey);
  if (isChain(last)) return valuesOf("function", survey);
  if (/^[(,]$/.test(last) && /^in$/i.test(tokens[open - 1] ?? "")) {
    return valuesOf(
      tokens
        .slice(0, open - 1)
        .filter((token) => !/^not$/i.test(token))
        .pop() ?? "",
      survey,
    );
  }
  if (last === "(" && /^has$/i.test(second)) return labelKeys(survey);
  if (/^(|and|or|not|\(|!|&&|\|\|)$/i.test(last)) return [...labelKeys(survey), ...listed(WORDS)];
  if (open > tokens.lastIndexOf(")") && /^(in|has)$/i.test(tokens[open - 1] ?? "")) return listed({ ")": "" });
  if (isComparison(second) || isChain(second) || last === ")") {
    return listed({ and: "", or: "", ...(/^(function|binary|file)$/i.test(third) || isChain(second) ? CHAINS : {}) });
  }
  return listed({ ...OPERATORS, ...CHAINS });
}

/** `text` is what stands before the caret. Offers that begin with what is typed come before those that hold it. */
export function complete(text: string, survey: Survey): Completion {
  const tokens = [...text.matchAll(TOKEN)];
  const last = tokens.at(-1);
  const isTyping = last && last.index + last[0].length === text.length && !/^[(),=!<>~&|]/.test(last[0]);
  const typed = isTyping ? unquote(last[0]).toLowerCase() : "";
  const before = tokens.slice(0, isTyping ? -1 : undefined).map((token) => token[0]);
  const places = offersAfter(before, survey).map((offer) => ({
    offer,
    place: unquote(offer.text).toLowerCase().indexOf(typed),
  }));

  return {
    start: isTyping ? last.index : text.length,
    offers: [...places.filter(({ place }) => place === 0), ...places.filter(({ place }) => place > 0)]
      .slice(0, MAX_OFFERS)
      .map(({ offer }) => offer),
  };
}
