import { describe, expect, test } from 'vitest';
import { CronTimes } from '../../src/jobs/schedules/cron.js';

/** Each time is found from the one before, as a schedule does. */
function times(expression, zone, after, count) {
  const cron = new CronTimes(expression, zone);
  let time = Date.parse(after);
  return Array.from({ length: count }, () => {
    time = cron.after(time);
    return new Date(time).toISOString().slice(5, 16);
  });
}

describe('daylight saving', () => {
  test('a time of day in the gap runs once, as the gap ends', () => {
    expect(times('30 2 * * *', 'America/New_York', '2026-03-07T00:00Z', 3)).toEqual([
      '03-07T07:30',
      '03-08T07:00',
      '03-09T06:30',
    ]);
    expect(times('30 2,14 * * *', 'Europe/Berlin', '2026-03-29T00:00Z', 2)).toEqual(['03-29T01:00', '03-29T12:30']);
    expect(times('0 2,3 * * *', 'Europe/Berlin', '2026-03-29T00:00Z', 2)).toEqual(['03-29T01:00', '03-30T00:00']);
  });

  test('a midnight that does not exist still has its run', () => {
    expect(times('@daily', 'America/Santiago', '2026-09-05T00:00Z', 3)).toEqual([
      '09-05T04:00',
      '09-06T04:00',
      '09-07T03:00',
    ]);
  });

  test('a time of day that comes twice runs once, the first time', () => {
    expect(times('30 1 * * *', 'America/New_York', '2026-10-31T00:00Z', 3)).toEqual([
      '10-31T05:30',
      '11-01T05:30',
      '11-02T06:30',
    ]);
    // Asked during the second pass, as after a resume.
    expect(times('30 1 * * *', 'America/New_York', '2026-11-01T06:10Z', 1)).toEqual(['11-02T06:30']);
    // The clocks go back by half an hour here.
    expect(times('45 1 * * *', 'Australia/Lord_Howe', '2026-04-04T00:00Z', 2)).toEqual(['04-04T14:45', '04-05T15:15']);
  });

  test('an interval keeps its pace through both changes', () => {
    expect(times('0 * * * *', 'America/New_York', '2026-11-01T04:30Z', 3)).toEqual([
      '11-01T05:00',
      '11-01T06:00',
      '11-01T07:00',
    ]);
    expect(times('*/30 * * * *', 'America/New_York', '2026-03-08T06:10Z', 3)).toEqual([
      '03-08T06:30',
      '03-08T07:00',
      '03-08T07:30',
    ]);
  });

  test.each(['30 1 * * *', '*/20 * * * *', '15 1-3 * * *'])(
    'the latest time of %s is the last that stepping finds',
    (text) => {
      const cron = new CronTimes(text, 'America/New_York');
      for (const day of ['2026-03-08', '2026-11-01']) {
        const first = cron.after(Date.parse(day) - 86_400_000);
        let expected = first;
        for (let now = Date.parse(`${day}T05:00Z`); now <= Date.parse(`${day}T08:00Z`); now += 1_800_000) {
          while (cron.after(expected) <= now) expected = cron.after(expected);
          expect(cron.latest(first, now)).toBe(expected);
        }
      }
    },
  );
});

test('the latest of ten years of seconds is found without visiting them', () => {
  const latest = new CronTimes('* * * * * *', 'UTC').latest(
    Date.parse('2016-01-01'),
    Date.parse('2026-01-01T10:20:30.400Z'),
  );
  expect(new Date(latest).toISOString()).toBe('2026-01-01T10:20:30.000Z');
});

test.each(['', 'nightly', '* * * *', '61 * * * *', '* * * * FUN', '*/0 * * * *', '@reboot', '2030-01-01T00:00:00'])(
  'the expression %j is refused by name',
  (text) => expect(() => new CronTimes(text, 'UTC')).toThrow(`The cron expression '${text}' is not valid: `),
);
