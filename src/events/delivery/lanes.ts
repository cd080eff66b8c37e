import { recordedPlace } from '../places.js';
import type { Outgoing } from './receiver.js';

/** An id survives a rename. A name ties the drop of a table to the create of the next one that has it. */
function keysOf({ row, event }: Outgoing): (number | string)[] {
  const { from } = event.data.detail;
  return [row.name, ...(row.entity_id === null ? [] : [row.entity_id]), ...(typeof from === 'string' ? [from] : [])];
}

/**
 * Sorts the first events into lanes that can be sent side by side, each in its own order. It stops at an event that
 * would have to wait for another lane, as a table's create waits for that of its schema, and a schema's drop for those
 * of its tables.
 */
export function lanesOf(events: readonly Outgoing[]): Outgoing[][] {
  const lanes: Outgoing[][] = [];
  const laneOf = new Map<number | string, Outgoing[]>();
  const containers = new Set<number | null>();
  for (const outgoing of events) {
    const keys = keysOf(outgoing);
    const above = recordedPlace({ entity_id: null, ancestors: outgoing.row.ancestors });
    const own = new Set(keys.flatMap((key) => (laneOf.has(key) ? [laneOf.get(key)] : [])));
    if (own.size > 1 || above.some((id) => laneOf.has(id)) || containers.has(outgoing.row.entity_id)) break;
    const [lane = []] = own;
    if (lane.push(outgoing) === 1) lanes.push(lane);
    for (const key of keys) laneOf.set(key, lane);
    for (const id of above) containers.add(id);
  }
  return lanes;
}
