// SPDX-License-Identifier: GPL-2.0
// chdb_server.js CHDB FOLDER: as much of ClickHouse's HTTP interface as the store uses, over chdb, which has the engine
// but no server. Statements and settings reach the engine as they came. It prints its URL once it listens.
"use strict";
const fs = require("node:fs");
const http = require("node:http");

const [chdb, folder] = process.argv.slice(2);
const { Session } = require(chdb);

const NO_SETTING = /^(query|database|wait_end_of_query|buffer_size|.*_format|.*_structure)$/;

const connect = () => new Session(`${folder}/data`, { connectionArgs: [`--config-file=${folder}/config.xml`] });

async function insert(session, statement, data) {
  const [, target, format] = statement.match(/^(INSERT INTO \w+) (FORMAT \w+)$/);

  fs.writeFileSync(`${folder}/input`, data);
  await session.queryAsync(`${target} FROM INFILE '${folder}/input' ${format}`);
}

async function attachTables(session, parameters, type, body) {
  for (const [name, file] of await new Response(body, { headers: { "Content-Type": type } }).formData()) {
    await session.queryAsync(`CREATE TEMPORARY TABLE ${name} (${parameters.get(`${name}_structure`)})`);
    if (file.size)
      await insert(session, `INSERT INTO ${name} FORMAT ${parameters.get(`${name}_format`)}`, await file.text());
  }
}

async function execute(session, request) {
  const parameters = new URL(request.url, "http://127.0.0.1").searchParams;
  const body = Buffer.concat(await request.toArray());
  const statement = parameters.get("query") ?? (body.toString() || "SELECT 'Ok.'");
  const type = request.headers["content-type"] ?? "";
  const settings = [...parameters].filter(([name]) => !NO_SETTING.test(name));

  if (settings.length)
    await session.queryAsync(`SET ${settings.map(([name, value]) => `${name} = '${value}'`)}`);
  await session.queryAsync(`USE \`${parameters.get("database") ?? "default"}\``);
  if (type.startsWith("multipart/"))
    await attachTables(session, parameters, type, body);
  else if (parameters.has("query"))
    return insert(session, statement, body);

  const format = statement.match(/ FORMAT (\w+)$/)?.[1] ?? "TabSeparated";
  return (await session.queryAsync(statement, { format })).bytes();
}

// Settings and temporary tables end with their session.
async function serve(request, response) {
  const session = connect();

  try {
    response.end(await execute(session, request));
  } catch (error) {
    response.writeHead(500).end(error.message);
  } finally {
    session.close();
  }
}

// The engine stops when its last session ends.
globalThis.keeper = connect();

let queue = Promise.resolve();
const server = http.createServer({ maxHeaderSize: 1 << 20 }, (request, response) => {
  queue = queue.then(() => serve(request, response));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
