// Drives a server with the official SDK's client. Arguments: the SDK's prefix, the era, the command.
import { createRequire } from 'node:module';

const [prefix, era, command, ...args] = process.argv.slice(2);
const load = createRequire(`${prefix}/`);
const { Client } = load('@modelcontextprotocol/client');
const { StdioClientTransport } = load('@modelcontextprotocol/client/stdio');

const mode = era === 'modern' ? { pin: '2026-07-28' } : 'legacy';
const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const call = (name, input, options) => client.callTool({ name, arguments: input }, options);

const { tools } = await client.listTools();
await call('write_file', { path: 'a', content: 'shared' });
const slow = call('run_shell', { command: 'sleep 20' }, { signal: AbortSignal.timeout(200) });
const cancelled = await slow.then(() => false, () => true);
console.log(JSON.stringify({
  version: client.getNegotiatedProtocolVersion(),
  tools: tools.map((tool) => tool.name),
  read: (await call('read_file', { path: 'a' })).content[0].text,
  failed: (await call('read_file', { path: 'missing' })).isError,
  cancelled,
}));
await client.close();
