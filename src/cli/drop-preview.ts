import { describeBorrowers } from '../client/borrowers.js';
import type { DropPreview } from '../client/endpoints/usage.js';
import type { Size } from '../client/fields.js';
import { formatBytes } from '../support/bytes.js';
import { plural } from '../support/plural.js';
import { connect } from './cli.js';
import { type DropOptions, dropRequest, keepReasons, warnIfPaused } from './entity-options.js';
import { output, warn } from './output.js';

function describeSize({ files, bytes, complete }: Size): string {
  if (!complete && files === 0) return 'files of unknown size';
  return `${complete ? '' : 'at least '}${formatBytes(bytes)} in ${plural(files, 'file')}`;
}

function describe({ name, restorableUntil, locations, outsideFileCount }: DropPreview): string {
  const when = restorableUntil ? `at ${restorableUntil}` : 'at once';
  const lines = [`Would drop ${name}.`];
  for (const { location, keptBecause, freed, left, neededBy, error, measuredAt } of locations) {
    if (keptBecause) lines.push(`Would keep ${describeSize(left)} at ${location}, ${keepReasons[keptBecause]}.`);
    else {
      lines.push(`Would free ${describeSize(freed)} at ${location}, ${when}.`);
      const why = neededBy ? '' : ", as nothing proves that they are the table's";
      if (left.files > 0) lines.push(`Would leave ${describeSize(left)} there${why}.`);
    }
    if (neededBy) lines.push(`Files there are still needed by ${describeBorrowers(neededBy)}.`);
    if (error)
      lines.push(`${measuredAt ? `That figure is stale, from ${measuredAt}` : 'It cannot be listed'}: ${error}`);
  }
  if (outsideFileCount > 0) lines.push(`Would keep ${plural(outsideFileCount, 'file')} outside the table's locations.`);
  lines.push(restorableUntil ? `It could be restored until ${restorableUntil}.` : 'It could not be restored.');
  return [...lines, 'Nothing was changed.'].join('\n');
}

export async function previewDrop(name: string, options: DropOptions): Promise<void> {
  const client = connect(options);
  const preview = await client.previewDropTable({ name, ...dropRequest(options) });
  output(options, preview, describe);
  if (preview.neededByUnsure) warn([`other tables may need files there. ${preview.neededByUnsure}`]);
  if (preview.freedBytes > 0) await warnIfPaused(client);
}
