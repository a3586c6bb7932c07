// SPDX-License-Identifier: GPL-2.0
// Seconds since 1970 as text, in the reader's zone.

/** Such as "14:30:05", with the date if that is not today's, and with a fraction if there is one. */
export function describeMoment(seconds: number, beside = Date.now() / 1000): string {
  const moment = new Date(Math.round(seconds * 1000));
  // Sweden writes dates as ISO 8601 does.
  const [day, otherDay] = [moment, new Date(beside * 1000)].map((date) => date.toLocaleDateString("sv"));
  const fraction = moment.getMilliseconds() ? (moment.getMilliseconds() / 1000).toString().slice(1) : "";

  return `${day === otherDay ? "" : `${day} `}${moment.toLocaleTimeString("sv")}${fraction}`;
}

export function describeRange(from: number, to: number): string {
  return `${describeMoment(from)} to ${describeMoment(to, from)}`;
}
