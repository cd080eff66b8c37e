// An event sink that appends the events of tables and partitions to a file, one line of JSON each.
//
//   EVENTS_FILE=/var/log/lake-events.jsonl lakewarden serve --config lakewarden.yaml    # plugins: [./event-sink]
//
// A sink for Kafka has the same shape: connect on the first call, and return only once the brokers have acknowledged.
import { open } from 'node:fs/promises';

/** @returns {import('lakewarden/plugin').EventSink} */
function createFileSink() {
  const path = process.env.EVENTS_FILE;
  if (!path) throw new Error('Set EVENTS_FILE to the file that events are appended to');
  return {
    name: 'file',
    types: ['table.*', 'partition.*'],

    // After a failure or a crash the same events come again, so whoever reads the file skips ids that it has seen.
    async send(events) {
      const file = await open(path, 'a');
      try {
        await file.appendFile(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
        // Once this returns, the events count as delivered.
        await file.sync();
      } finally {
        await file.close();
      }
    },
  };
}

export const eventSinks = [createFileSink];
