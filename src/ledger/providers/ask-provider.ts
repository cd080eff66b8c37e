import type { Entity } from '../../model/entity.js';
import { invalid, LakewardenError, unavailable } from '../../model/errors.js';
import { withTimeLimit } from '../../support/time-limit.js';
import type { Reclaimer } from '../reclaimer.js';
import { type LedgerContext, transition } from '../rows.js';
import type { LocationServices } from '../services.js';
import type { ProvisionResult } from './provider.js';
import { providerContext } from './provider-context.js';
import { providerError, providerNameOf } from './providers.js';

export interface Issued {
  readonly location: string;
  readonly owned?: boolean;
}

function readAnswer(provider: string, result: ProvisionResult): Issued | undefined {
  if (result === undefined) return undefined;
  const issued = typeof result === 'object' && result !== null ? result : { location: result };
  if (typeof issued.location !== 'string' || issued.location.trim() === '') {
    throw invalid(`The location provider '${provider}' returned a blank location`);
  }
  return issued;
}

/**
 * Asks a catalog's provider for the pending row `id`, and records what follows from the answer: a provider is told of
 * the end of what it returned or may have allocated, and of nothing else.
 */
export async function askProvider(
  { db, providers, reclaimer }: LocationServices & { readonly reclaimer: Reclaimer },
  id: string,
  catalog: Entity,
  context: LedgerContext,
): Promise<Issued | undefined> {
  const name = providerNameOf(catalog.properties);
  const timedOut = (): Error =>
    new LakewardenError('unknown-outcome', `The location provider '${name}' did not answer in time`);
  // An answer that comes after the row was abandoned is released again, this time with its location.
  const record = ({ location }: Issued): Promise<void> =>
    db.transaction(async (tx) => {
      const change = { location: location.replaceAll('\0', ''), told: 0 };
      const row = await tx.sql.updateTable('ledger').set(change).where('id', '=', id).returningAll().executeTakeFirst();
      if (row && row.state !== 'pending') await reclaimer.schedule(tx, row);
    });

  let issued: Issued | undefined;
  try {
    issued = await providers.use(catalog, async (provider) => {
      if (provider.deletesData) await transition(db, id, 'pending', { deletes_data: 1 });
      return withTimeLimit(providers.timeout, timedOut, async (signal) => {
        const answer = readAnswer(
          name,
          await provider.provisionTableLocation(providerContext(id, context, signal, {})),
        );
        if (answer && signal.aborted) await record(answer);
        return answer;
      });
    });
  } catch (thrown) {
    const error = providerError(name, thrown);
    // The allocation's outcome is unknown, but the request's is not: no table is made.
    if (error.type === 'unknown-outcome') throw unavailable(error.message, error);
    await transition(db, id, 'pending', { provider: null });
    throw error;
  }
  if (issued) await record(issued);
  else await transition(db, id, 'pending', { provider: null, deletes_data: 0 });
  return issued;
}
