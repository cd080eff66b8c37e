import { followsEveryVersion, LanceFormat } from '../../formats/lance/format.js';
import { lanceProtocol, lanceRoutes } from '../../protocols/lance/routes.js';
import type { Core } from '../core.js';

export function setUpLance({ config, storage, catalog, credentials, http }: Core): void {
  const format = new LanceFormat(storage);
  catalog.formats.add(format);
  // Refuses a mistyped mode when it is set, rather than at some later load.
  catalog.onChange(async (_tx, _before, after) => {
    if (after.name.kind === 'catalog') followsEveryVersion(after);
  });
  http.mount(lanceProtocol, lanceRoutes({ catalog, format, credentials, metalake: config.lance.metalake }));
}
