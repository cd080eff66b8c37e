import { EventReader } from '../../catalog/event-reader.js';
import type { ReceiverReply } from '../../client/endpoints/events.js';
import { keyOf } from '../../events/delivery/delivery.js';
import type { Receiver } from '../../events/delivery/receiver.js';
import { Receivers } from '../../events/delivery/receivers.js';
import { createSink } from '../../events/delivery/sink.js';
import { Webhook } from '../../events/delivery/webhook.js';
import { handleEvents } from '../../protocols/warden/events.js';
import { HOUR } from '../../support/duration.js';
import type { Core } from '../core.js';
import { storedGauge } from '../metrics.js';
import { Counter } from '../prometheus.js';
import type { EventsServices } from './events.js';
import type { JobsServices } from './jobs.js';

function addGauges({ metrics }: Core, receivers: Receivers): void {
  const gauge = (name: string, help: string, read: (receiver: ReceiverReply) => number): void =>
    storedGauge(metrics, name, help, ['receiver'], async () =>
      (await receivers.status()).map((receiver) => ({ labels: { receiver: keyOf(receiver) }, value: read(receiver) })),
    );
  gauge('receiver_failing', "1 if a receiver's last delivery failed", ({ status }) => Number(status === 'failing'));
  gauge('receiver_behind_events', 'Events that a receiver has not got past yet', ({ behind }) => behind);
  gauge('receiver_behind_seconds', 'The age of the oldest of them', ({ waitingSince }) =>
    waitingSince ? Math.max(0, Date.now() - Date.parse(waitingSince)) / 1000 : 0,
  );
}

/** The ways in which events leave the server: the feed's route, webhooks and sinks. */
export async function setUpEventDelivery(services: Core & EventsServices & JobsServices): Promise<void> {
  const { config, db, feed, log, tasks, metrics, plugins, warden, jobs, stopping } = services;
  const counter = (name: string, help: string): Counter<'receiver'> =>
    new Counter({ name: `lakewarden_receiver_${name}_total`, help, labelNames: ['receiver'], registers: [metrics] });
  const counters = {
    delivered: counter('events', 'Events that a receiver accepted from this server'),
    failures: counter('failures', 'Failed attempts to deliver events'),
    gaps: counter('gaps', 'Times that the retention removed events before a receiver got them'),
  };
  const receivers = new Receivers({ db, feed, log, counters, maxBackoff: config.tasks.maxBackoff }, tasks);
  const add = (receiver: Receiver): Promise<void> => {
    services.onStop(() => receiver.close());
    return receivers.add(receiver);
  };
  for (const [name, settings] of Object.entries(config.webhooks)) await add(new Webhook(name, settings));
  for (const factory of plugins.eventSinks) await add(createSink(factory, config.providerTimeout));
  addGauges(services, receivers);
  handleEvents(warden, new EventReader(db, feed, () => jobs.templates.onTables()), receivers, stopping);

  const sweeps = tasks.register<null>({
    name: 'receivers.sweep',
    concurrency: 1,
    run: () => receivers.sweep().then(() => ({ runAgainIn: HOUR })),
  });
  services.onStart(() => db.transaction((tx) => sweeps.enqueue(tx, null, { key: 'all', delay: HOUR / 4 })));
}
