// SPDX-License-Identifier: GPL-2.0
// A request that changes something, and its refusal.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { TokenForm } from "../../parts/loaded";
import { type ApiError, asApiError, send } from "../../shell/api";
import type { WholeRun } from "./answers";

export interface Order {
  isPending: boolean;
  /** Why the last one failed, or nothing. */
  refusal: JSX.Element | undefined;
  /** It never rejects, and gives nothing where it has failed. */
  place: (method: string, path: string, body?: object) => Promise<WholeRun | undefined>;
}

export function useOrder(): Order {
  const [{ isPending = false, error }, setState] = useState<{ isPending?: boolean; error?: ApiError }>({});

  const place: Order["place"] = async (method, path, body) => {
    setState({ isPending: true });
    try {
      const run = (await (await send(method, path, {}, JSON.stringify(body))).json()) as WholeRun;

      setState({});
      return run;
    } catch (thrown) {
      setState({ error: asApiError(thrown) });
      return undefined;
    }
  };
  const refusal = error && (
    <div class="control-refusal" role="alert" onSubmit={() => setState({})}>
      <p>{error.message}</p>
      {[401, 403].includes(error.status) && <TokenForm />}
    </div>
  );

  return { isPending, refusal, place };
}
