// SPDX-License-Identifier: GPL-2.0
// What stands in for a view while it loads, when it has nothing to show, and when its request has failed.

import type { ComponentChildren, JSX, TargetedSubmitEvent } from "preact";

import { type Answer, type ApiError, refresh, setToken } from "../shell/api";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="state" role="status">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function NoSamples(): JSX.Element {
  return <Empty title="No sample matches">Widen the filter or the time, or choose another profile above.</Empty>;
}

export function TokenForm(): JSX.Element {
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    setToken((new FormData(event.currentTarget).get("token") as string).trim());
  };

  return (
    <form class="row" onSubmit={submit}>
      <input name="token" type="password" aria-label="Token" placeholder="Token" pattern="[ -~]+" required />
      <button class="primary">Use token</button>
    </form>
  );
}

/** Where the server wants a token, or another one, it asks for that. */
export function Failure({ error }: { error: ApiError }): JSX.Element {
  const needsToken = error.status === 401 || error.status === 403;

  if (error.status === 404) return <Empty title="There is nothing here">{error.message}</Empty>;
  return (
    <div class="state failure" role="alert">
      <h2>
        {needsToken ? "This needs a token" : error.status === 400 ? "This cannot be shown" : "The request failed"}
      </h2>
      <pre>{error.message}</pre>
      {needsToken ? <TokenForm /> : error.status !== 400 && <button onClick={refresh}>Try again</button>}
    </div>
  );
}

export interface LoadedProps<Value> {
  answer: Answer<Value>;
  children: (value: Value) => ComponentChildren;
}

/** A column that fills its parent. While a new value loads, the last one stays and is dimmed. */
export function Loaded<Value>({ answer, children }: LoadedProps<Value>): JSX.Element {
  if (answer.error) return <Failure error={answer.error} />;
  return (
    <div class="loaded" aria-busy={answer.loading}>
      {answer.value === undefined ? (
        <div class="state loading" role="status">
          Loading…
        </div>
      ) : (
        children(answer.value)
      )}
    </div>
  );
}
