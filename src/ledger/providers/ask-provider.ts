import type { Entity } from '../../model/entity.js';
import { invalid, LakewardenError, unavailable } from '../../model/errors.js';
import { withTimeLimit } from '../../support/time-limit.js';
import type { Reclaimer } from '../reclaimer.js';
import { markIssued, markNotIssued, markProviderDeletes } from '../reservations.js';
import type { LedgerContext } from '../rows.js';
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
 * Asks a catalog's provider for the location of the pending row `id`. The row goes on naming the provider only if that
 * has issued a location, or may have, since those are the cases in which there is something to release later.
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
      const row = await markIssued(tx, id, location.replaceAll('\0', ''));
      if (row && row.state !== 'pending') await reclaimer.schedule(tx, row);
    });

  let issued: Issued | undefined;
  try {
    issued = await providers.use(catalog, async (provider) => {
      if (provider.deletesData) await markProviderDeletes(db, id);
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
    // The provider may have allocated something, but no table was made, so the client can safely try again.
    if (error.type === 'unknown-outcome') throw unavailable(error.message, error);
    await markNotIssued(db, id);
    throw error;
  }
  if (issued) await record(issued);
  else await markNotIssued(db, id);
  return issued;
}
