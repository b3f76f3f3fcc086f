// The official SDK's client, for a test to steer: each line of stdin is [method, argument], and gets a line back.
// Arguments: the SDK's prefix, the era, the server's command.
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';

const [prefix, era, command, ...args] = process.argv.slice(2);
const load = createRequire(`${prefix}/`);
const { Client } = load('@modelcontextprotocol/client');
const { StdioClientTransport } = load('@modelcontextprotocol/client/stdio');

const mode = era === 'modern' ? { pin: '2026-07-28' } : 'legacy';
const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
client.version = client.getNegotiatedProtocolVersion;
client.abandon = (call) => client.callTool(call, { signal: AbortSignal.timeout(200) });

for await (const line of createInterface({ input: process.stdin })) {
  const [method, argument] = JSON.parse(line);
  const reply = await Promise.try(() => client[method](argument ?? undefined)).catch((error) => ({ thrown: `${error}` }));
  console.log(JSON.stringify(reply ?? null));
}
await client.close();
