// SPDX-License-Identifier: GPL-2.0
// A button that opens a panel below itself, until Escape or a click elsewhere.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

export interface MenuProps {
  title: string;
  shortcut?: string;
  /** The panel hangs from the button's right edge. */
  isAtRight?: boolean;
  children: ComponentChildren;
}

export function closeMenu(inside: Element): void {
  const menu = inside.closest("details");

  menu?.removeAttribute("open");
  menu?.querySelector("summary")?.focus();
}

export function Menu({ title, shortcut, isAtRight, children }: MenuProps): JSX.Element {
  const menu = useRef<HTMLDetailsElement>(null);

  useEffect(() => {
    const closeIfElsewhere = ({ target }: Event): void => {
      if (!menu.current?.contains(target as Node)) menu.current?.removeAttribute("open");
    };

    addEventListener("pointerdown", closeIfElsewhere);
    addEventListener("focusin", closeIfElsewhere);
    return () => {
      removeEventListener("pointerdown", closeIfElsewhere);
      removeEventListener("focusin", closeIfElsewhere);
    };
  }, []);

  return (
    <details class="menu" ref={menu} onKeyDown={(event) => event.key === "Escape" && closeMenu(event.currentTarget)}>
      <summary data-key={shortcut}>{title}</summary>
      <div class={isAtRight ? "panel at-right" : "panel"}>{children}</div>
    </details>
  );
}
