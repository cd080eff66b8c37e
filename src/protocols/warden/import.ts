import { importEndpoints as api } from '../../client/endpoints/import.js';
import { FolderImport } from '../../import/folder.js';
import { Mirrors } from '../../import/mirrors.js';
import { importPartitions } from '../../import/partitions.js';
import { importSchema } from '../../import/schemas.js';
import { Selection } from '../../import/selection.js';
import type { ImportServices } from '../../import/services.js';
import { formatName, parseName } from '../../model/names.js';
import { summaryToWire } from './entity-wire.js';
import type { Warden } from './warden.js';

export function handleImport(warden: Warden, services: ImportServices): void {
  const mirrors = new Mirrors(services);

  warden.handle(api.importFolder, (input, caller) =>
    new FolderImport(services, caller, {
      ...input,
      catalog: parseName('catalog', input.catalog),
      schema: input.schema === undefined ? undefined : parseName('schema', input.schema).path.slice(2),
      selection: new Selection(input),
    }).run(),
  );

  warden.handle(api.importSchema, (input, caller) =>
    importSchema(services, caller, { ...input, name: parseName('schema', input.name) }),
  );

  warden.handle(api.importTable, (input, caller) =>
    mirrors.import(caller, { ...input, name: parseName('table', input.name) }),
  );

  warden.handle(api.importPartitions, (input, caller) =>
    importPartitions(services, caller, { ...input, name: parseName('table', input.name) }),
  );

  warden.handle(api.takeOverTable, async (input, caller) => {
    const name = parseName('table', input.name);
    await mirrors.takeOver(caller, name, input.source, input.partitionsDigest);
    return { name: formatName(name) };
  });

  warden.handle(api.streamMirrors, async function* ({ catalog, source }, caller) {
    for await (const table of mirrors.list(caller, parseName('catalog', catalog), source)) {
      yield { ...summaryToWire(table), source: table.origin?.source ?? '' };
    }
  });
}
