import { RequestSigner } from '../../access/request-signer.js';
import { createIcebergFormat } from '../../formats/iceberg/format.js';
import { Iceberg } from '../../iceberg/iceberg.js';
import { Idempotency } from '../../iceberg/idempotency.js';
import { icebergProtocol } from '../../protocols/iceberg/errors.js';
import { icebergRoutes } from '../../protocols/iceberg/routes.js';
import type { Core } from '../core.js';
import { Counter } from '../prometheus.js';

export interface IcebergServices {
  readonly iceberg: Iceberg;
}

export function setUpIceberg(core: Core): IcebergServices {
  const { catalog, config } = core;
  catalog.formats.add(createIcebergFormat(core.storage));
  const iceberg = new Iceberg(core, config.iceberg.stagedCreateLifetime);
  const reports = new Counter({
    name: 'lakewarden_iceberg_reports_total',
    help: 'Scans and commits that Iceberg clients have reported',
    labelNames: ['type'],
    registers: [core.metrics],
  });
  const routes = icebergRoutes({
    catalog,
    credentials: core.credentials,
    signer: new RequestSigner(core.db, core.credentials.stores),
    iceberg,
    idempotency: new Idempotency(core, config.iceberg.idempotencyKeyLifetime),
    countReport: (type) => reports.inc({ type }),
  });
  core.http.mount(icebergProtocol, routes);
  return { iceberg };
}
