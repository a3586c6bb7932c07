// SPDX-License-Identifier: GPL-2.0
// The page that `kstrobe web` and the collector serve.

import { render } from "preact";

import { App } from "./shell/app";

render(<App />, document.body.appendChild(document.createElement("div")));
