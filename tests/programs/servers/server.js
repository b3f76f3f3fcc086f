// Serves one trivial request to itself, and with an argument does a server's real work.
const assert = require("assert"), child = require("child_process"), fs = require("fs"), http = require("http");
const {once} = require("events");

async function serve(handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

async function get(address) {
  const [response] = await once(http.get(address, {agent: false}), "response");
  return Buffer.concat(await response.toArray());
}

(async () => {
  const files = await serve((request, response) => fs.createReadStream(request.url).pipe(response));
  await get(`${files}/dev/null`);
  if (process.argv[2]) {
    const content = require("crypto").randomBytes(1 << 22), watcher = fs.watch("/tmp"), changed = once(watcher, "change");
    const file = await fs.promises.open("/tmp/big", "w");
    await file.writev([content]).then(() => file.sync()).then(() => file.close()).then(() => changed);
    watcher.close();
    fs.copyFileSync("/tmp/big", "/tmp/copy");
    const proxy = await serve((request, response) => http.get(files + request.url, {agent: false}, (it) => it.pipe(response)));
    for (const body of await Promise.all(Array.from({length: 8}, () => get(`${proxy}/tmp/copy`)))) assert(body.equals(content));
    assert.equal(child.spawnSync(process.execPath, ["-p", "6 * 7"]).stdout, "42\n");
    await once(new (require("worker_threads").Worker)("for (let i = 0; i < 1e7; i++);", {eval: true}), "exit");
    assert(require("os").networkInterfaces().lo && require("os").setPriority(5) === undefined);
  }
  console.log("done");
})();
