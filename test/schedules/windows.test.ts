import { expect, onTestFinished, test, vi } from 'vitest';
import { parsePolicyRules } from '../../src/client/policy-content.js';
import { windowOpensAt } from '../../src/maintenance/window.js';
import { startMaintained } from '../maintenance/maintained.js';

// 6 March 2026 is a Friday. New York's clocks go forward on the 8th, and back on 1 November.
test.each([
  ['22:00-06:00', 'UTC', '03-06T21:59', '03-06T22:00'],
  ['22:00-06:00', 'UTC', '03-06T22:00', undefined],
  ['22:00-06:00', 'UTC', '03-07T05:59', undefined],
  ['22:00-06:00', 'UTC', '03-07T06:00', '03-07T22:00'],
  ['Mon-Fri 22:00-06:00', 'UTC', '03-07T03:00', undefined],
  ['Mon-Fri 22:00-06:00', 'UTC', '03-09T03:00', '03-09T22:00'],
  ['sat,sun 00:00-24:00', 'UTC', '03-08T23:59', undefined],
  ['Fri-Mon 9:00-17:00', 'Asia/Kolkata', '03-10T05:00', '03-13T03:30'],
  ['02:00-04:00', 'America/New_York', '03-08T06:30', '03-08T07:00'],
  ['02:00-04:00', 'America/New_York', '03-08T07:00', undefined],
  ['00:00-02:00', 'America/New_York', '11-01T06:30', undefined],
])('the window %s in %s, at %s, opens at %s', (window, timezone, now, opens) => {
  const at = (time) => time && Date.parse(`2026-${time}Z`);
  expect(windowOpensAt({ window, timezone }, at(now))).toBe(at(opens));
});

test.each([
  [{ window: 'nights' }, "not 'nights'"],
  [{ window: '22:00-25:00' }, "not '22:00-25:00'"],
  [{ window: 'Caturday 01:00-02:00' }, "not 'Caturday 01:00-02:00'"],
  [{ window: '01:00-01:00' }, 'ends as it starts'],
  [{ window: '01:00-02:00', timezone: 'Berlin' }, "Unknown time zone 'Berlin'"],
])('%j is refused by every type of policy', (content, message) => {
  for (const type of ['compaction', 'expiry', 'partition-sync', 'orphans', 'retention']) {
    expect(() => parsePolicyRules(type, content)).toThrow(message);
  }
});

test('a policy waits for its window, and runs in it', async () => {
  const server = await startMaintained();
  await server.client.createTable({ name: 't', format: 'csv', columns: 'id int, k string', partitionBy: 'k' });
  const inHours = (hours) => new Date(Date.now() + hours * 3_600_000);
  const clock = (hours) => inHours(hours).toISOString().slice(11, 16);
  await server.govern('sync', 'partition-sync', { window: `${clock(2.5)}-${clock(4)}` });
  await server.round();
  expect(await server.runs()).toEqual([]);
  expect(await server.plan()).toMatchObject([
    { action: 'wait', reason: expect.stringMatching(/^its window opens in 2h/) },
  ]);

  vi.useFakeTimers({ toFake: ['Date'], now: inHours(3), shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  await server.round();
  expect(await server.runs()).toMatchObject([{ status: 'succeeded' }]);
});
