// Reads an MCAP file with the format's own library, as a stream and by its index, and checks each message against its
// schema. It prints what it found as JSON.
const assert = require("assert");
const { execFileSync } = require("child_process");
const { readFileSync } = require("fs");
const { McapIndexedReader, McapStreamReader } = require("@mcap/core");
const Ajv = require("ajv");

const file = readFileSync(process.argv[2]);
const decompressHandlers = { zstd: (input) => execFileSync("zstd", ["-dc"], { input, maxBuffer: Infinity }) };
const parse = (data) => JSON.parse(Buffer.from(data).toString());

function countStreamed() {
  const stream = new McapStreamReader({ decompressHandlers, validateCrcs: true });
  stream.append(file);
  let count = 0;
  for (let record; (record = stream.nextRecord()); ) {
    count += record.type === "Message" ? 1 : 0;
  }
  assert(stream.done());
  return count;
}

async function main() {
  const readable = {
    size: async () => BigInt(file.length),
    read: async (offset, size) => file.subarray(Number(offset), Number(offset + size)),
  };
  const reader = await McapIndexedReader.Initialize({ readable, decompressHandlers });
  const validators = new Map();
  for (const schema of reader.schemasById.values()) {
    assert.equal(schema.encoding, "jsonschema");
    validators.set(schema.id, new Ajv().compile({ ...parse(schema.data), additionalProperties: false }));
  }
  const topics = {};
  let count = 0;
  for await (const message of reader.readMessages({ validateCrcs: true })) {
    const channel = reader.channelsById.get(message.channelId);
    const data = parse(message.data);
    assert.equal(channel.messageEncoding, "json");
    assert(validators.get(channel.schemaId)(data), JSON.stringify(data));
    (topics[channel.topic] ??= []).push({ ...data, at: String(message.logTime) });
    count++;
  }
  assert.equal(count, countStreamed());
  assert.equal(count, reader.statistics.messageCount);
  for (const [id, stated] of reader.statistics.channelMessageCounts) {
    assert.equal(topics[reader.channelsById.get(id).topic].length, stated);
  }
  const metadata = {};
  for await (const record of reader.readMetadata()) {
    Object.assign(metadata, Object.fromEntries(record.metadata));
  }
  console.log(JSON.stringify({ topics, metadata, chunks: reader.chunkIndexes.length }));
}

main();
