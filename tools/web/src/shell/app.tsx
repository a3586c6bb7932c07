// SPDX-License-Identifier: GPL-2.0
// The frame around a view.

import type { JSX } from "preact";
import { useEffect, useErrorBoundary } from "preact/hooks";

import { Empty, Loaded } from "../parts/loaded";
import { useAddress } from "./address";
import type { About } from "./answers";
import { useJson } from "./api";
import { Downloads } from "./downloads";
import { KeyHelp } from "./keys";
import { viewHref } from "./scope";
import { ScopeBar } from "./scope_bar";
import { StatusLine } from "./status_line";
import { ThemeButton } from "./theme_button";
import { type View, VIEWS } from "./views";

function describeArchive({ kind, files }: About): string {
  return kind === "files" ? files.join(", ") : kind === "host" ? "This host" : "Fleet";
}

/** A fault in one view leaves the tabs working. */
function Guarded({ view, about }: { view: View; about: About }): JSX.Element {
  const query = useAddress();
  const [fault, reset] = useErrorBoundary(reportError) as [unknown, () => void];

  useEffect(() => (fault ? reset() : undefined), [query]);
  if (fault instanceof Error) return <Empty title="The viewer has failed">{fault.message}</Empty>;
  return <view.component about={about} />;
}

function Page({ about }: { about: About }): JSX.Element {
  const views = VIEWS.filter((view) => view.isOffered?.(about) ?? true);
  const name = useAddress().get("view") ?? views[0].name;
  const chosen = views.find((view) => view.name === name);
  const isScoped = chosen && !chosen.isUnscoped;

  useEffect(() => {
    document.title = `${chosen?.title ?? name} · ${describeArchive(about)} · kstrobe`;
  }, [name, about]);

  return (
    <>
      <header>
        <a class="brand" href="?" title={`kstrobe ${about.version}`}>
          <img src="viewer.svg" alt="" />
          kstrobe
        </a>
        <nav aria-label="Views">
          {views.map((view, index) => (
            <a href={viewHref(view.name)} aria-current={view === chosen && "page"} data-key={index + 1}>
              {view.title}
            </a>
          ))}
        </nav>
        <span class="spread clipped quiet archive">{describeArchive(about)}</span>
        {isScoped && <Downloads />}
        <ThemeButton />
        <KeyHelp />
      </header>
      {isScoped && <ScopeBar about={about} />}
      <main>
        {chosen ? (
          <Guarded key={name} view={chosen} about={about} />
        ) : (
          <Empty title={`There is no view “${name}” here`} />
        )}
      </main>
      {isScoped && <StatusLine />}
    </>
  );
}

export function App(): JSX.Element {
  return <Loaded answer={useJson<About>("/v1/about", {})}>{(about) => <Page about={about} />}</Loaded>;
}
