// SPDX-License-Identifier: GPL-2.0
// A value that lives outside the components, and draws those that use it again when it is set.

import { useLayoutEffect, useState } from "preact/hooks";

export class Signal<Value> {
  private readonly listeners = new Set<() => void>();

  constructor(private current: Value) {}

  get value(): Value {
    return this.current;
  }

  set value(value: Value) {
    this.current = value;
    for (const listener of this.listeners) listener();
  }

  /** A hook. */
  use(): Value {
    const [, redraw] = useState({});

    useLayoutEffect(() => {
      const listener = (): void => redraw({});

      this.listeners.add(listener);
      return () => this.listeners.delete(listener);
    }, [this]);
    return this.current;
  }
}
